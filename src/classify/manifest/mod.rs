//! What can be read from Puppet code without running it: node blocks, includes and simple assignments.

mod cursor;
mod expression;
mod lexer;

use std::sync::Arc;

use fancy_regex::Regex;

use self::cursor::Cursor;
pub use self::expression::{Expression, Part};
use self::lexer::Token;
use super::hiera::key::Segment;
use super::{Merge, Place};
use crate::problem::{Problem, Result};

#[derive(Debug, Default)]
pub struct Manifest {
    pub top: Vec<Statement>,
    nodes: Vec<NodeBlock>,
    classes: Vec<Arc<Class>>,
}

#[derive(Debug)]
pub struct NodeBlock {
    /// As written, such as `node /^web/`.
    pub heading: Arc<str>,
    names: Vec<String>,
    patterns: Vec<Regex>,
    pub body: Vec<Statement>,
}

#[derive(Debug)]
pub struct Class {
    name: String,
    pub body: Vec<Statement>,
}

#[derive(Debug, PartialEq)]
pub struct Statement {
    pub place: Place,
    /// Inside an `if`, a `case` or a loop, which only the compiler can decide.
    pub is_conditional: bool,
    pub action: Action,
}

#[derive(Debug, PartialEq)]
pub enum Action {
    Include(Expression),
    Assign(String, Expression),
}

impl Manifest {
    pub fn parse(text: &str, file: &Arc<str>) -> Result<Self> {
        let tokens = lexer::tokens(text).map_err(|(line, what)| bad(file, line, format!("{what} never ends")))?;
        check_brackets(&tokens, file)?;
        let (mut manifest, mut cursor) = (Self::default(), Cursor::over(&tokens));
        let mut top = Body::new(file, false);
        while let Some(token) = cursor.peek() {
            match (token, cursor.peek_at(1)) {
                (_, None | Some(Token::Mark(_))) => top.step(&mut cursor),
                _ if top.depth > 0 => top.step(&mut cursor),
                (Token::Word("node"), _) => manifest.nodes.push(NodeBlock::read(&mut cursor, file)?),
                (Token::Word("class"), Some(Token::Word(name))) => {
                    manifest.classes.push(Class::read(name, &mut cursor, file).into())
                }
                (Token::Word("define" | "function" | "plan"), _) => drop(cursor.definition()),
                _ => top.step(&mut cursor),
            }
        }
        Ok(Self { top: top.statements, ..manifest })
    }

    pub fn append(&mut self, mut other: Self) {
        self.top.append(&mut other.top);
        self.nodes.append(&mut other.nodes);
        self.classes.append(&mut other.classes);
    }

    pub fn class(&self, name: &str) -> Option<Arc<Class>> {
        self.classes.iter().find(|class| class.name == name).cloned()
    }

    pub fn has_node_blocks(&self) -> bool {
        !self.nodes.is_empty()
    }

    /// By its exact name, or else the first pattern that matches, or else `default`.
    pub fn node_block(&self, certname: &str) -> Option<&NodeBlock> {
        let certname = certname.to_lowercase();
        let named = |name: &str| self.nodes.iter().find(|block| block.names.iter().any(|known| known == name));
        let matches =
            |block: &&NodeBlock| block.patterns.iter().any(|regex| regex.is_match(&*certname).unwrap_or(false));
        named(&certname).or_else(|| self.nodes.iter().find(matches)).or_else(|| named("default"))
    }
}

impl NodeBlock {
    fn read(cursor: &mut Cursor, file: &Arc<str>) -> Result<Self> {
        let line = cursor.line();
        let (heading, body) = cursor.definition();
        let (mut names, mut patterns, mut written) = (Vec::new(), Vec::new(), Vec::new());
        for matcher in heading.split(|(token, _)| *token == Token::Mark(",")).filter(|tokens| !tokens.is_empty()) {
            if let [(Token::Regex(pattern), line)] = matcher {
                patterns.push(Regex::new(pattern).map_err(|error| bad(file, *line, format!("/{pattern}/: {error}")))?);
                written.push(format!("/{pattern}/"));
                continue;
            }
            let piece = |(token, _): &(Token<'_>, usize)| match *token {
                Token::Word("inherits") => Err(bad(file, line, "Puppet no longer has node inheritance")),
                Token::Word(text) | Token::SingleQuoted(text) | Token::DoubleQuoted(text) => Ok(text.to_lowercase()),
                Token::Mark(text @ ("." | "-")) => Ok(text.into()),
                _ => Err(bad(file, line, "a node block takes names, regular expressions or `default`")),
            };
            let name: String = matcher.iter().map(piece).collect::<Result<_>>()?;
            written.push(name.clone());
            names.push(name);
        }
        let heading = match written.as_slice() {
            [first, _, ..] => format!("node {first}, ..."),
            _ => format!("node {}", written.concat()),
        };
        Ok(Self { heading: heading.into(), names, patterns, body: Body::new(file, false).read(body) })
    }
}

impl Class {
    fn read(name: &str, cursor: &mut Cursor, file: &Arc<str>) -> Self {
        let (heading, code) = cursor.definition();
        let mut body = Body::new(file, true);
        if let [.., (Token::Word("inherits"), _), (Token::Word(parent), line)] = heading {
            body.push(*line, Action::Include(Expression::Text(vec![Part::Text((*parent).into())])));
        }
        Self { name: name.trim_start_matches("::").into(), body: body.read(code) }
    }
}

/// Picks the statements that matter out of a run of code.
struct Body<'a> {
    file: &'a Arc<str>,
    is_class: bool,
    /// Of brackets of any kind.
    depth: usize,
    statements: Vec<Statement>,
}

impl<'a> Body<'a> {
    fn new(file: &'a Arc<str>, is_class: bool) -> Self {
        Self { file, is_class, depth: 0, statements: Vec::new() }
    }

    fn read(mut self, mut cursor: Cursor) -> Vec<Statement> {
        while cursor.peek().is_some() {
            self.step(&mut cursor);
        }
        self.statements
    }

    /// Moves on by a statement that matters, or else by one token.
    fn step(&mut self, cursor: &mut Cursor) {
        let line = cursor.line();
        match (cursor.peek(), cursor.peek_at(1)) {
            (Some(Token::Word(word)), Some(next)) if is_include(word) && starts_arguments(next) => {
                cursor.advance();
                self.include_list(cursor);
            }
            (Some(Token::Word("class")), Some(Token::Mark("{"))) => {
                cursor.advance();
                self.include_list(&mut cursor.group());
            }
            (Some(Token::Variable(name)), Some(Token::Mark("="))) => {
                cursor.at += 2;
                // Looks ahead only: the right-hand side may hold blocks with includes in them.
                self.push(line, Action::Assign(name.into(), cursor.clone().expression()));
            }
            (Some(Token::Word("hiera_include")), Some(Token::Mark("("))) => self.include(line, cursor.operand()),
            (Some(Token::Mark(".")), Some(Token::Word(word))) if is_include(word) => {
                cursor.at += 2;
                self.include(line, Expression::Other);
            }
            (Some(Token::Word("lookup" | "hiera" | "hiera_array") | Token::Variable(_)), _) => {
                let mut ahead = cursor.clone();
                let receiver = ahead.operand();
                if ahead.take(".") && matches!(ahead.advance(), Some(Token::Word(word)) if is_include(word)) {
                    *cursor = ahead;
                    self.include(line, receiver);
                } else {
                    cursor.advance();
                }
            }
            _ => match cursor.advance() {
                Some(Token::Mark("{" | "(" | "[")) => self.depth += 1,
                Some(Token::Mark("}" | ")" | "]")) => self.depth = self.depth.saturating_sub(1),
                _ => {}
            },
        }
    }

    /// `a, b`, in any round or square brackets.
    fn include_list(&mut self, cursor: &mut Cursor) {
        let mut open = 0;
        loop {
            while cursor.take("(") || cursor.take("[") {
                open += 1;
            }
            if !matches!(cursor.peek(), Some(Token::Mark("]" | ")"))) {
                self.include(cursor.line(), cursor.expression());
            }
            while open > 0 && (cursor.take(")") || cursor.take("]")) {
                open -= 1;
            }
            if !cursor.take(",") {
                self.depth += open;
                return;
            }
        }
    }

    fn include(&mut self, line: usize, what: Expression) {
        let what = match &what {
            Expression::Text(parts) if let [Part::Variable(path)] = parts.as_slice() => {
                self.lookup_in(path).unwrap_or(what)
            }
            _ => what,
        };
        // A class's own variables may come from its parameters.
        let is_local = |part: &Part| match part {
            Part::Variable(path) => !matches!(&path[0], Segment::Name(name) if is_global(name)),
            Part::Text(_) => false,
        };
        let what = match what {
            Expression::Text(parts) | Expression::Lookup { key: parts, .. }
                if self.is_class && parts.iter().any(is_local) =>
            {
                Expression::Other
            }
            other => other,
        };
        self.push(line, Action::Include(what));
    }

    /// The lookup that a variable holds, so that its classes keep their own files and lines.
    fn lookup_in(&self, variable: &[Segment]) -> Option<Expression> {
        let [Segment::Name(variable)] = variable else { return None };
        let mut recent = self.statements.iter().rev().filter(|statement| !statement.is_conditional).take(100);
        recent.find_map(|statement| match &statement.action {
            Action::Assign(name, lookup @ Expression::Lookup { .. }) if name == variable => Some(lookup.clone()),
            _ => None,
        })
    }

    fn push(&mut self, line: usize, action: Action) {
        let place = Place { file: self.file.clone(), line };
        self.statements.push(Statement { place, is_conditional: self.depth > 0, action });
    }
}

fn is_include(word: &str) -> bool {
    ["include", "contain", "require"].contains(&word)
}

fn is_global(variable: &str) -> bool {
    variable.starts_with("::") || variable == "facts" || variable == "trusted"
}

/// Tells `require foo` from `require => Foo[bar]`.
fn starts_arguments(token: Token) -> bool {
    !matches!(token, Token::Mark(mark) if mark != "(" && mark != "[")
}

/// Deeper than any real code, and shallow enough that looking ahead inside brackets stays cheap.
const DEEPEST_BRACKETS: usize = 100;

fn check_brackets(tokens: &[(Token, usize)], file: &str) -> Result<()> {
    let mut open = Vec::new();
    for &(token, line) in tokens {
        match token {
            Token::Mark("(" | "[" | "{") if open.len() == DEEPEST_BRACKETS => {
                return Err(bad(file, line, format!("nested more deeply than the limit of {DEEPEST_BRACKETS}")));
            }
            Token::Mark(mark @ ("(" | "[" | "{")) => open.push((mark, line)),
            Token::Mark(mark @ (")" | "]" | "}")) => match (open.pop(), mark) {
                (Some(("(", _)), ")") | (Some(("[", _)), "]") | (Some(("{", _)), "}") => {}
                _ => return Err(bad(file, line, format!("this `{mark}` closes nothing"))),
            },
            _ => {}
        }
    }
    open.pop().map_or(Ok(()), |(mark, line)| Err(bad(file, line, format!("this `{mark}` is never closed"))))
}

fn bad(file: &str, line: usize, cause: impl std::fmt::Display) -> Problem {
    Problem::usage(cause).within(format!("{file}, line {line}")).next("Check the file with `puppet parser validate`.")
}
