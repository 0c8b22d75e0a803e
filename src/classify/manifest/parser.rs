//! Statements and definitions. It takes more than Puppet does: finding mistakes is Puppet's job.

use std::sync::Arc;

use fancy_regex::Regex;

use super::lexer::{Lexeme, ManifestToken as Token};
use super::syntax::{Block, Call, Code, Definition, Expression, Parameter, Resource};
use super::{Manifest, NodeBlock};

/// These take their arguments with no brackets.
const STATEMENT_CALLS: [&str; 12] =
    ["include", "contain", "require", "realize", "tag", "debug", "info", "notice", "warning", "err", "fail", "import"];
/// Deeper than any real code, and shallow enough for the stack.
const DEEPEST: usize = 100;

/// The line, and what is wrong there.
pub type Parsed<T> = Result<T, (usize, String)>;

pub struct Parser<'t, 'a> {
    tokens: &'t [Lexeme<'a>],
    at: usize,
    file: &'t Arc<str>,
    pub(super) depth: usize,
    /// In the test of an `if` or a `case`, `{` starts the block and not a resource.
    pub(super) is_in_test: bool,
    /// The class whose body is being read, which is the namespace of those inside it.
    outer_class: Option<Arc<str>>,
    pub manifest: Manifest,
}

impl<'t, 'a> Parser<'t, 'a> {
    pub fn new(tokens: &'t [Lexeme<'a>], file: &'t Arc<str>) -> Self {
        Self { tokens, at: 0, file, depth: 0, is_in_test: false, outer_class: None, manifest: Manifest::default() }
    }

    pub(super) fn file(&self) -> &'t Arc<str> {
        self.file
    }

    pub(super) fn lexeme(&self) -> Option<Lexeme<'a>> {
        self.tokens.get(self.at).copied()
    }

    pub(super) fn peek(&self) -> Option<Token<'a>> {
        self.peek_at(0)
    }

    pub(super) fn peek_at(&self, ahead: usize) -> Option<Token<'a>> {
        self.tokens.get(self.at + ahead).map(|lexeme| lexeme.token)
    }

    pub(super) fn line(&self) -> usize {
        self.tokens.get(self.at).or(self.tokens.last()).map_or(1, |lexeme| lexeme.line)
    }

    pub(super) fn advance(&mut self) -> Option<Token<'a>> {
        self.peek().inspect(|_| self.at += 1)
    }

    pub(super) fn is_at(&self, mark: &str) -> bool {
        self.peek() == Some(Token::Mark(mark))
    }

    pub(super) fn take(&mut self, mark: &str) -> bool {
        self.is_at(mark) && self.advance().is_some()
    }

    pub(super) fn take_word(&mut self, word: &str) -> bool {
        self.peek() == Some(Token::Word(word)) && self.advance().is_some()
    }

    pub(super) fn expect(&mut self, mark: &str) -> Parsed<()> {
        if self.take(mark) { Ok(()) } else { Err((self.line(), format!("`{mark}` is expected here"))) }
    }

    pub(super) fn descend(&mut self) -> Parsed<()> {
        self.depth += 1;
        if self.depth > DEEPEST {
            return Err((self.line(), format!("nested more deeply than the limit of {DEEPEST}")));
        }
        Ok(())
    }

    /// For what stands between brackets, where `{` has its usual meaning again.
    pub(super) fn bracketed<T>(&mut self, close: &str, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let was_in_test = std::mem::take(&mut self.is_in_test);
        let read = read(self)?;
        self.is_in_test = was_in_test;
        self.expect(close).map(|()| read)
    }

    /// Items with commas between them, and the `close` after them.
    pub(super) fn list<T>(&mut self, close: &str, item: impl Fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        self.bracketed(close, |parser| {
            let mut items = Vec::new();
            while !parser.is_at(close) {
                items.push(item(parser)?);
                if !parser.take(",") && !parser.take(";") {
                    break;
                }
            }
            Ok(items)
        })
    }

    /// Up to a `}` or the end of the text.
    pub fn statements(&mut self) -> Parsed<Block> {
        let mut block = Vec::new();
        while self.peek().is_some() && !self.is_at("}") {
            if !self.take(";") && !self.take(",") {
                block.extend(self.statement()?);
            }
        }
        Ok(block)
    }

    pub(super) fn block(&mut self) -> Parsed<Block> {
        self.expect("{")?;
        self.descend()?;
        let block = self.bracketed("}", Self::statements)?;
        self.depth -= 1;
        Ok(block)
    }

    /// A definition is no statement: it goes to the manifest.
    fn statement(&mut self) -> Parsed<Option<Code>> {
        let line = self.line();
        match (self.peek(), self.peek_at(1)) {
            (Some(Token::Word(keyword @ ("class" | "define" | "function" | "plan"))), Some(Token::Word(name))) => {
                self.definition(keyword, name)?;
            }
            (Some(Token::Word("node")), Some(next)) if !matches!(next, Token::Mark(_)) => self.node()?,
            (Some(Token::Word("type")), Some(Token::Word(_))) => {
                self.advance();
                self.expression()?;
            }
            (Some(Token::Word(function)), Some(next))
                if STATEMENT_CALLS.contains(&function)
                    && matches!(
                        next,
                        Token::Mark("[" | "*")
                            | Token::Word(_)
                            | Token::Variable(_)
                            | Token::SingleQuoted(_)
                            | Token::DoubleQuoted(_)
                            | Token::Heredoc
                    ) =>
            {
                self.advance();
                let mut arguments = vec![self.expression()?];
                while self.take(",") && !self.is_at("}") {
                    arguments.push(self.expression()?);
                }
                let call = self.noted(Call { function: function.into(), arguments, lambda: None });
                return Ok(Some(Code::new(line, call)));
            }
            _ => return self.expression().map(Some),
        }
        Ok(None)
    }

    pub(super) fn noted(&mut self, call: Call) -> Expression {
        self.manifest.keys.extend(call.key().map(String::from));
        Expression::Call(call)
    }

    fn definition(&mut self, keyword: &str, name: &str) -> Parsed<()> {
        let first_key = self.manifest.keys.len();
        let line = self.line();
        self.at += 2;
        let name = name.trim_start_matches("::").to_lowercase();
        let name: Arc<str> = self.outer_class.as_ref().map_or(name.clone(), |outer| format!("{outer}::{name}")).into();
        let parameters = if self.take("(") { self.list(")", Self::parameter)? } else { Vec::new() };
        let mut parent = None;
        if self.take_word("inherits")
            && let Some(Token::Word(name) | Token::SingleQuoted(name)) = self.advance()
        {
            parent = Some(name.trim_start_matches("::").to_lowercase());
        }
        if self.take(">>") {
            self.test()?;
        }
        let outer_class = self.outer_class.replace(name.clone());
        let body = self.block()?;
        self.outer_class = outer_class;
        let keys = self.manifest.keys[first_key..].to_vec();
        let definition = Arc::new(Definition { name, file: self.file.clone(), line, parameters, parent, body, keys });
        match keyword {
            "class" => self.manifest.classes.push(definition),
            "define" => self.manifest.defined_types.push(definition),
            "function" => self.manifest.functions.push(definition),
            _ => {}
        }
        Ok(())
    }

    pub(super) fn parameter(&mut self) -> Parsed<Parameter> {
        if let Some(Token::Word(_)) = self.peek() {
            self.advance();
            while self.take("[") {
                self.list("]", Self::argument)?;
            }
        }
        self.take("*");
        let Some(Token::Variable(name)) = self.advance() else {
            return Err((self.line(), "a parameter is expected here".into()));
        };
        Ok(Parameter { name: name.into(), default: self.take("=").then(|| self.expression()).transpose()? })
    }

    fn node(&mut self) -> Parsed<()> {
        let line = self.line();
        self.advance();
        let mut names = Vec::new();
        let mut patterns = Vec::new();
        let mut written = Vec::new();
        while !self.is_at("{") {
            if let Some(Token::Regex(pattern)) = self.peek() {
                patterns.push(Regex::new(pattern).map_err(|error| (self.line(), format!("/{pattern}/: {error}")))?);
                written.push(format!("/{pattern}/"));
                self.advance();
            } else {
                let name = self.node_name().map_err(|cause| (line, cause.into()))?;
                written.push(name.clone());
                names.push(name);
            }
            self.take(",");
        }
        let heading = match written.as_slice() {
            [first, _, ..] => format!("node {first}, ..."),
            _ => format!("node {}", written.concat()),
        };
        let body = self.block()?;
        self.manifest.nodes.push(NodeBlock { heading: heading.into(), file: self.file.clone(), names, patterns, body });
        Ok(())
    }

    fn node_name(&mut self) -> Result<String, &'static str> {
        let mut name = String::new();
        loop {
            match self.advance() {
                Some(Token::Word("inherits")) => return Err("Puppet no longer has node inheritance"),
                Some(
                    Token::Word(text)
                    | Token::SingleQuoted(text)
                    | Token::DoubleQuoted(text)
                    | Token::Mark(text @ ("." | "-")),
                ) => {
                    name += &text.to_lowercase();
                }
                _ => return Err("a node block takes names, regular expressions or `default`"),
            }
            if self.is_at(",") || self.is_at("{") {
                return Ok(name);
            }
        }
    }

    /// What follows the `{` of a resource, or of defaults or an override, which have no titles.
    pub(super) fn resource(&mut self, kind: Code) -> Parsed<Expression> {
        let bodies = self.bracketed("}", |parser| {
            let mut bodies = Vec::new();
            while !parser.is_at("}") {
                let title = (!parser.is_at_attribute()).then(|| parser.expression()).transpose()?;
                if title.is_some() {
                    parser.expect(":")?;
                }
                let attributes = parser.attributes()?;
                bodies.extend(title.map(|title| (title, attributes)));
                if !parser.take(";") {
                    break;
                }
            }
            Ok(bodies)
        })?;
        if bodies.is_empty() {
            return Ok(Expression::Other(Vec::new()));
        }
        Ok(Expression::Resource(Resource { kind: kind.into(), is_virtual: false, bodies }))
    }

    pub(super) fn is_at_attribute(&self) -> bool {
        matches!(self.peek_at(1), Some(Token::Mark("=>" | "+>")))
    }

    fn attributes(&mut self) -> Parsed<Vec<(String, Code)>> {
        let mut attributes = Vec::new();
        while self.is_at_attribute()
            && let Some(Token::Word(name) | Token::SingleQuoted(name) | Token::Mark(name @ "*")) = self.peek()
        {
            self.at += 2;
            attributes.push((name.into(), self.expression()?));
            if !self.take(",") {
                break;
            }
        }
        Ok(attributes)
    }

    /// Whether the token here is on the line of the one before it.
    pub(super) fn continues_line(&self) -> bool {
        self.at > 0 && self.tokens[self.at - 1].line == self.line()
    }
}
