//! What can be read from Puppet code without running it: node blocks, includes and simple assignments.
//!
//! Start at [`Manifest::parse`]. Text goes through `lexer.rs`, then `body.rs`, which asks `expression.rs` for values.

mod body;
mod cursor;
mod expression;
mod lexer;

use std::sync::Arc;

use fancy_regex::Regex;

use self::body::Body;
use self::cursor::Cursor;
pub use self::expression::{Expression, StringPart};
use self::lexer::ManifestToken;
use super::{FileLocation, Merge};
use crate::problem::{Problem, Result};

#[derive(Debug, Default)]
pub struct Manifest {
    pub top: Vec<Statement>,
    nodes: Vec<NodeBlock>,
    classes: Vec<Arc<ClassDefinition>>,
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
pub struct ClassDefinition {
    name: String,
    pub body: Vec<Statement>,
}

#[derive(Debug, PartialEq)]
pub struct Statement {
    pub place: FileLocation,
    /// Inside an `if`, a `case` or a loop, which only the compiler can decide.
    pub is_conditional: bool,
    pub action: StatementKind,
}

#[derive(Debug, PartialEq)]
pub enum StatementKind {
    Include(Expression),
    Assign(String, Expression),
}

impl Manifest {
    pub fn parse(text: &str, file: &Arc<str>) -> Result<Self> {
        let tokens = lexer::tokens(text).map_err(|(line, what)| bad(file, line, format!("{what} never ends")))?;
        check_brackets(&tokens, file)?;
        let mut manifest = Self::default();
        let mut cursor = Cursor::over(&tokens);
        let mut top = Body::new(file, false);
        while let Some(token) = cursor.peek() {
            match (token, cursor.peek_at(1)) {
                (_, None | Some(ManifestToken::Mark(_))) => top.step(&mut cursor),
                _ if top.depth > 0 => top.step(&mut cursor),
                (ManifestToken::Word("node"), _) => manifest.nodes.push(NodeBlock::read(&mut cursor, file)?),
                (ManifestToken::Word("class"), Some(ManifestToken::Word(name))) => {
                    manifest.classes.push(ClassDefinition::read(name, &mut cursor, file).into())
                }
                (ManifestToken::Word("define" | "function" | "plan"), _) => drop(cursor.definition()),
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

    pub fn class(&self, name: &str) -> Option<Arc<ClassDefinition>> {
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
        let mut names = Vec::new();
        let mut patterns = Vec::new();
        let mut written = Vec::new();
        for matcher in
            heading.split(|(token, _)| *token == ManifestToken::Mark(",")).filter(|tokens| !tokens.is_empty())
        {
            if let [(ManifestToken::Regex(pattern), line)] = matcher {
                patterns.push(Regex::new(pattern).map_err(|error| bad(file, *line, format!("/{pattern}/: {error}")))?);
                written.push(format!("/{pattern}/"));
                continue;
            }
            let piece = |(token, _): &(ManifestToken<'_>, usize)| match *token {
                ManifestToken::Word("inherits") => Err(bad(file, line, "Puppet no longer has node inheritance")),
                ManifestToken::Word(text) | ManifestToken::SingleQuoted(text) | ManifestToken::DoubleQuoted(text) => {
                    Ok(text.to_lowercase())
                }
                ManifestToken::Mark(text @ ("." | "-")) => Ok(text.into()),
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

impl ClassDefinition {
    fn read(name: &str, cursor: &mut Cursor, file: &Arc<str>) -> Self {
        let (heading, code) = cursor.definition();
        let mut body = Body::new(file, true);
        if let [.., (ManifestToken::Word("inherits"), _), (ManifestToken::Word(parent), line)] = heading {
            body.push(*line, StatementKind::Include(Expression::Text(vec![StringPart::Text((*parent).into())])));
        }
        Self { name: name.trim_start_matches("::").into(), body: body.read(code) }
    }
}

/// Deeper than any real code, and shallow enough that looking ahead inside brackets stays cheap.
const DEEPEST_BRACKETS: usize = 100;

fn check_brackets(tokens: &[(ManifestToken, usize)], file: &str) -> Result<()> {
    let mut open = Vec::new();
    for &(token, line) in tokens {
        match token {
            ManifestToken::Mark("(" | "[" | "{") if open.len() == DEEPEST_BRACKETS => {
                return Err(bad(file, line, format!("nested more deeply than the limit of {DEEPEST_BRACKETS}")));
            }
            ManifestToken::Mark(mark @ ("(" | "[" | "{")) => open.push((mark, line)),
            ManifestToken::Mark(mark @ (")" | "]" | "}")) => match (open.pop(), mark) {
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
