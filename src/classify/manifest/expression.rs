//! The few Puppet expressions that can be worked out without a compiler.

use serde_json::{Map, Value};

use super::lexer::{self, Token};
use super::{Cursor, Merge};
use crate::classify::hiera::key::Segment;
use crate::config::classify::Strategy;

#[derive(Clone, Debug, PartialEq)]
pub enum Expression {
    /// A lone variable keeps its type; anything else makes a string.
    Text(Vec<Part>),
    Lookup {
        key: Vec<Part>,
        merge: Option<Merge>,
    },
    Other,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Part {
    Text(String),
    Variable(Vec<Segment>),
}

/// What makes the value before it only a part of a larger expression.
const OPERATORS: [&str; 15] = ["?", ".", "+", "-", "*", "/", "%", "<", ">", "!", "==", "=~", "and", "or", "in"];

impl Cursor<'_, '_> {
    pub(super) fn expression(&mut self) -> Expression {
        let expression = self.operand();
        match self.peek() {
            Some(Token::Mark(mark) | Token::Word(mark)) if OPERATORS.contains(&mark) => Expression::Other,
            _ => expression,
        }
    }

    pub(super) fn operand(&mut self) -> Expression {
        match (self.peek(), self.peek_at(1)) {
            (Some(Token::Word(function)), Some(Token::Mark("("))) => self.call(function),
            _ => self.text().map_or(Expression::Other, Expression::Text),
        }
    }

    /// Moves on only over a string, a bare word or a variable.
    fn text(&mut self) -> Option<Vec<Part>> {
        let parts = match self.peek()? {
            Token::Variable(name) => {
                self.advance();
                return Some(vec![self.variable(name)?]);
            }
            Token::SingleQuoted(text) => Some(vec![Part::Text(text.replace("\\'", "'").replace("\\\\", "\\"))]),
            Token::DoubleQuoted(text) => interpolated(text),
            Token::Word("undef") => Some(Vec::new()),
            Token::Word("if" | "unless" | "case") => None,
            Token::Word(word) => Some(vec![Part::Text(word.into())]),
            _ => return None,
        };
        self.advance();
        parts
    }

    /// The `['key'][0]` after a variable's name.
    fn variable(&mut self, name: &str) -> Option<Part> {
        let mut path = vec![Segment::Name(name.into())];
        while self.take("[") {
            path.push(match self.advance()? {
                Token::Word(word) => word.parse().map_or_else(|_| Segment::Name(word.into()), Segment::Index),
                Token::SingleQuoted(key) | Token::DoubleQuoted(key) if !key.contains(['$', '\\']) => {
                    Segment::Name(key.into())
                }
                _ => return None,
            });
            self.take("]").then_some(())?;
        }
        Some(Part::Variable(path))
    }

    fn call(&mut self, function: &str) -> Expression {
        self.advance();
        let mut arguments = self.group();
        let merge = match function {
            "lookup" => arguments.clone().merge_argument(),
            "hiera" => Some(Strategy::First.into()),
            "hiera_array" | "hiera_include" => Some(Strategy::Unique.into()),
            "hiera_hash" => Some(Strategy::Hash.into()),
            _ => return Expression::Other,
        };
        // These leave the set of classes as it is.
        while let (Some(Token::Mark(".")), Some(Token::Word("unique" | "flatten" | "sort"))) =
            (self.peek(), self.peek_at(1))
        {
            self.at += 2;
            if self.peek() == Some(Token::Mark("(")) {
                self.group();
            }
        }
        if arguments.take("{") && !arguments.seek_option("name") {
            return Expression::Other;
        }
        match arguments.expression() {
            Expression::Text(key) => Expression::Lookup { key, merge },
            _ => Expression::Other,
        }
    }

    /// In either form of `lookup`: its third argument, or a `merge` in a hash.
    fn merge_argument(&self) -> Option<Merge> {
        let mut merge = Map::new();
        for option in ["merge", "strategy", "knockout_prefix"] {
            let mut arguments = self.clone();
            if let Some(text) = arguments.seek_option(option).then(|| arguments.literal()).flatten() {
                merge.insert(if option == "merge" { "strategy" } else { option }.into(), text.into());
            }
        }
        let mut arguments = self.clone();
        if merge.is_empty() && arguments.skip_argument() && arguments.skip_argument() {
            merge.insert("strategy".into(), arguments.literal()?.into());
        }
        Merge::parse(&Value::Object(merge)).ok()
    }

    fn literal(&mut self) -> Option<String> {
        match self.text()?.as_slice() {
            [Part::Text(text)] => Some(text.clone()),
            _ => None,
        }
    }

    /// Moves past `name =>`, at any depth.
    fn seek_option(&mut self, name: &str) -> bool {
        while let Some(token) = self.advance() {
            let is_name =
                matches!(token, Token::Word(key) | Token::SingleQuoted(key) | Token::DoubleQuoted(key) if key == name);
            if is_name && self.take("=>") {
                return true;
            }
        }
        false
    }

    /// Moves past the next comma that is outside brackets.
    fn skip_argument(&mut self) -> bool {
        while let Some(token) = self.peek() {
            if matches!(token, Token::Mark("(" | "[" | "{")) {
                self.group();
            } else if self.advance() == Some(Token::Mark(",")) {
                return true;
            }
        }
        false
    }
}

/// A double-quoted string whose holes are all plain variables.
fn interpolated(mut text: &str) -> Option<Vec<Part>> {
    let mut parts = Vec::new();
    if text.contains('\\') {
        return None;
    }
    while let Some((before, hole)) = text.split_once('$') {
        parts.push(Part::Text(before.into()));
        let (code, after) = match hole.strip_prefix('{') {
            Some(braced) => braced.split_once('}')?,
            None => hole.split_at(lexer::name_length(hole)),
        };
        let tokens = lexer::tokens(code).ok()?;
        let mut cursor = Cursor::over(&tokens);
        let (Token::Word(name) | Token::Variable(name)) = cursor.advance()? else { return None };
        parts.push(cursor.variable(name).filter(|_| cursor.peek().is_none())?);
        text = after;
    }
    parts.push(Part::Text(text.into()));
    Some(parts)
}
