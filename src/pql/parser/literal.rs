//! Strings, numbers, booleans and lists.

use std::fmt::Write;

use super::{Parsed, Parser};
use crate::pql::lexer::{Token, TokenKind};
use crate::pql::{Literal, Quantity, SyntaxError, quote};
use crate::text::fit;

impl Parser<'_> {
    pub(super) fn literal(&mut self) -> Parsed<Literal> {
        match (self.next.kind, self.next.text) {
            (TokenKind::String | TokenKind::OpenString, _) => self.string().map(Literal::String),
            (TokenKind::Number, _) => number(self.take()),
            (TokenKind::Mark('['), _) => self.nested(Self::list).map(Literal::List),
            (TokenKind::Word, "true" | "false") => Ok(Literal::Bool(self.take().text == "true")),
            (TokenKind::Word, "null" | "nil" | "undef") => {
                Err(self.expected("a value").instead("PQL has no null value: write `is null` or `is not null`."))
            }
            (TokenKind::Word | TokenKind::Dotted, word) => {
                let error = self.expected("a value");
                let advice = error.advice.clone().unwrap_or_else(|| in_quotes(word));
                Err(error.advise(advice))
            }
            _ => Err(self.expected("a value")),
        }
    }

    pub(super) fn list(&mut self) -> Parsed<Vec<Literal>> {
        let start = self.take().span.start;
        if self.eat(']') {
            return Err(SyntaxError::new(self.span_from(start), "PQL has no empty list")
                .instead("Give a value, or take the test out."));
        }
        let items = self.separated(Self::literal)?;
        self.require(']', "`,` or `]`")?;
        Ok(items)
    }

    pub(super) fn string(&mut self) -> Parsed<String> {
        match self.next.kind {
            TokenKind::String => decode(self.take()),
            TokenKind::OpenString => {
                let mut error = SyntaxError::new(self.next.span, "this string is not closed")
                    .instead("Close it. A backslash before a quote keeps it open.");
                error.unfinished = true;
                Err(error)
            }
            _ => Err(self.expected("a string")),
        }
    }
}

fn in_quotes(bare: &str) -> String {
    format!("Put text in quotes: {}.", quote(&fit(bare, 60)))
}

fn decode(token: Token) -> Parsed<String> {
    let inside = &token.text[1..token.text.len() - 1];
    if token.text.starts_with('\'') {
        return Ok(inside.replace("\\'", "'"));
    }
    if !inside.contains('\\') {
        return Ok(inside.into());
    }
    // PuppetDB decodes the string as JSON, but lets raw control characters pass.
    let mut json = String::with_capacity(token.text.len());
    for c in token.text.chars() {
        if c < ' ' {
            let _ = write!(json, "\\u{:04x}", u32::from(c));
        } else {
            json.push(c);
        }
    }
    serde_json::from_str(&json).map_err(|_| {
        SyntaxError::new(token.span, "this string has an escape that JSON does not know")
            .instead("Double the backslash, as in \"\\\\d\", or use single quotes, as in '\\d'.")
    })
}

fn number(Token { text, span, .. }: Token) -> Parsed<Literal> {
    let digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    if digits(unsigned) {
        return text.parse().map(Literal::Integer).map_err(|_| {
            SyntaxError::new(span, "PQL's integers stop at signed 64 bits")
                .advise(format!("Match it as text: ~ \"^{}$\".", fit(text, 40)))
        });
    }
    let mantissa = unsigned.split(['e', 'E']).next().unwrap_or_default();
    let has_fraction = mantissa.split_once('.').is_some_and(|(whole, fraction)| digits(whole) && digits(fraction));
    match text.parse::<f64>() {
        Ok(real) if has_fraction && real.is_finite() => Ok(Literal::Real(real)),
        Ok(real) if real.is_finite() => Err(SyntaxError::new(span, "a real number needs digits after its point")
            .advise(format!("Write {}.", Literal::Real(real)))),
        _ if !Quantity::readings(text).is_empty() => {
            Err(SyntaxError::new(span, format!("`{}` is not a number: PQL has no units", fit(text, 30)))
                .advise(format!("Write a plain number, in the fact's own unit. {}", in_quotes(text))))
        }
        _ => Err(SyntaxError::new(span, format!("`{}` is not a number", fit(text, 30))).advise(in_quotes(text))),
    }
}
