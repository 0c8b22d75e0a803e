//! The few Puppet expressions that can be worked out without a compiler.

use serde_json::{Map, Value};

use super::lexer::{self, ManifestToken};
use super::{Cursor, Merge};
use crate::classify::hiera::key::KeySegment;
use crate::config::classify::Strategy;

#[derive(Clone, Debug, PartialEq)]
pub enum Expression {
    /// A lone variable keeps its type; anything else makes a string.
    Text(Vec<StringPart>),
    Lookup {
        key: Vec<StringPart>,
        merge: Option<Merge>,
    },
    Other,
}

#[derive(Clone, Debug, PartialEq)]
pub enum StringPart {
    Text(String),
    Variable(Vec<KeySegment>),
}

/// What makes the value before it only a part of a larger expression.
const OPERATORS: [&str; 15] = ["?", ".", "+", "-", "*", "/", "%", "<", ">", "!", "==", "=~", "and", "or", "in"];

impl Cursor<'_, '_> {
    pub(super) fn expression(&mut self) -> Expression {
        let expression = self.operand();
        match self.peek() {
            Some(ManifestToken::Mark(mark) | ManifestToken::Word(mark)) if OPERATORS.contains(&mark) => {
                Expression::Other
            }
            _ => expression,
        }
    }

    pub(super) fn operand(&mut self) -> Expression {
        match (self.peek(), self.peek_at(1)) {
            (Some(ManifestToken::Word(function)), Some(ManifestToken::Mark("("))) => self.call(function),
            _ => self.text().map_or(Expression::Other, Expression::Text),
        }
    }

    /// Moves on only over a string, a bare word or a variable.
    fn text(&mut self) -> Option<Vec<StringPart>> {
        let parts = match self.peek()? {
            ManifestToken::Variable(name) => {
                self.advance();
                return Some(vec![self.variable(name)?]);
            }
            ManifestToken::SingleQuoted(text) => {
                Some(vec![StringPart::Text(text.replace("\\'", "'").replace("\\\\", "\\"))])
            }
            ManifestToken::DoubleQuoted(text) => interpolated(text),
            ManifestToken::Word("undef") => Some(Vec::new()),
            ManifestToken::Word("if" | "unless" | "case") => None,
            ManifestToken::Word(word) => Some(vec![StringPart::Text(word.into())]),
            _ => return None,
        };
        self.advance();
        parts
    }

    /// The `['key'][0]` after a variable's name.
    fn variable(&mut self, name: &str) -> Option<StringPart> {
        let mut path = vec![KeySegment::Name(name.into())];
        while self.take("[") {
            path.push(match self.advance()? {
                ManifestToken::Word(word) => {
                    word.parse().map_or_else(|_| KeySegment::Name(word.into()), KeySegment::Index)
                }
                ManifestToken::SingleQuoted(key) | ManifestToken::DoubleQuoted(key) if !key.contains(['$', '\\']) => {
                    KeySegment::Name(key.into())
                }
                _ => return None,
            });
            self.take("]").then_some(())?;
        }
        Some(StringPart::Variable(path))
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
        while let (Some(ManifestToken::Mark(".")), Some(ManifestToken::Word("unique" | "flatten" | "sort"))) =
            (self.peek(), self.peek_at(1))
        {
            self.at += 2;
            if self.peek() == Some(ManifestToken::Mark("(")) {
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
            [StringPart::Text(text)] => Some(text.clone()),
            _ => None,
        }
    }

    /// Moves past `name =>`, at any depth.
    fn seek_option(&mut self, name: &str) -> bool {
        while let Some(token) = self.advance() {
            let is_name = matches!(token, ManifestToken::Word(key) | ManifestToken::SingleQuoted(key) | ManifestToken::DoubleQuoted(key) if key == name);
            if is_name && self.take("=>") {
                return true;
            }
        }
        false
    }

    /// Moves past the next comma that is outside brackets.
    fn skip_argument(&mut self) -> bool {
        while let Some(token) = self.peek() {
            if matches!(token, ManifestToken::Mark("(" | "[" | "{")) {
                self.group();
            } else if self.advance() == Some(ManifestToken::Mark(",")) {
                return true;
            }
        }
        false
    }
}

/// A double-quoted string whose holes are all plain variables.
fn interpolated(mut text: &str) -> Option<Vec<StringPart>> {
    let mut parts = Vec::new();
    if text.contains('\\') {
        return None;
    }
    while let Some((before, hole)) = text.split_once('$') {
        parts.push(StringPart::Text(before.into()));
        let (code, after) = match hole.strip_prefix('{') {
            Some(braced) => braced.split_once('}')?,
            None => hole.split_at(lexer::name_length(hole)),
        };
        let tokens = lexer::tokens(code).ok()?;
        let mut cursor = Cursor::over(&tokens);
        let (ManifestToken::Word(name) | ManifestToken::Variable(name)) = cursor.advance()? else { return None };
        parts.push(cursor.variable(name).filter(|_| cursor.peek().is_none())?);
        text = after;
    }
    parts.push(StringPart::Text(text.into()));
    Some(parts)
}
