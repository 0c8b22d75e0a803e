//! The parts of a query, for colouring. It works on any text, finished or not.

use std::ops::Range;

use super::lexer::{TokenKind, is_keyword, token_at, tokens};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SyntaxClass {
    Entity,
    Keyword,
    Field,
    String,
    Number,
    Punctuation,
}

/// Byte ranges in order. What lies between them is white space.
pub fn highlight(text: &str) -> impl Iterator<Item = (Range<usize>, SyntaxClass)> {
    tokens(text).map(|token| {
        let part = match token.kind {
            TokenKind::Word if is_keyword(token.text) => SyntaxClass::Keyword,
            TokenKind::Word => match token_at(text, token.span.end).kind {
                TokenKind::Mark('[' | '{') => SyntaxClass::Entity,
                TokenKind::Mark('(') => SyntaxClass::Keyword,
                _ => SyntaxClass::Field,
            },
            TokenKind::Dotted => SyntaxClass::Field,
            TokenKind::String | TokenKind::OpenString => SyntaxClass::String,
            TokenKind::Number => SyntaxClass::Number,
            TokenKind::Op(_) | TokenKind::Mark(_) | TokenKind::Stray | TokenKind::End => SyntaxClass::Punctuation,
        };
        (token.span.range(), part)
    })
}
