//! The parts of a query, for colouring. It works on any text, finished or not.

use std::ops::Range;

use super::lexer::{Kind, is_keyword, token_at, tokens};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Entity,
    Keyword,
    Field,
    String,
    Number,
    Punctuation,
}

/// Byte ranges in order. What lies between them is white space.
pub fn highlight(text: &str) -> impl Iterator<Item = (Range<usize>, Part)> {
    tokens(text).map(|token| {
        let part = match token.kind {
            Kind::Word if is_keyword(token.text) => Part::Keyword,
            Kind::Word => match token_at(text, token.span.end).kind {
                Kind::Mark('[' | '{') => Part::Entity,
                Kind::Mark('(') => Part::Keyword,
                _ => Part::Field,
            },
            Kind::Dotted => Part::Field,
            Kind::String | Kind::OpenString => Part::String,
            Kind::Number => Part::Number,
            Kind::Op(_) | Kind::Mark(_) | Kind::Stray | Kind::End => Part::Punctuation,
        };
        (token.span.range(), part)
    })
}
