//! Splits any text into tokens. It never fails, so highlighting and completion work on unfinished queries.

use super::{Op, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum TokenKind {
    /// A keyword, entity, function or plain field.
    Word,
    /// A word with a path after it.
    Dotted,
    String,
    /// A string that runs to the end of the text.
    OpenString,
    Number,
    Op(Op),
    /// One of `{ } [ ] ( ) , !`
    Mark(char),
    Stray,
    End,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token<'a> {
    pub kind: TokenKind,
    pub text: &'a str,
    pub span: Span,
}

impl Token<'_> {
    pub fn is_word(&self, word: &str) -> bool {
        self.kind == TokenKind::Word && self.text == word
    }
}

/// Longest first.
const OPERATORS: [Op; 9] =
    [Op::Ne, Op::NotMatches, Op::PathMatches, Op::Le, Op::Ge, Op::Eq, Op::Lt, Op::Gt, Op::Matches];

pub(super) fn is_keyword(word: &str) -> bool {
    "and or in is not null group order by limit offset asc desc true false".split(' ').any(|keyword| keyword == word)
}

pub(super) fn tokens(text: &str) -> impl Iterator<Item = Token<'_>> {
    std::iter::successors(Some(token_at(text, 0)), |token| Some(token_at(text, token.span.end)))
        .take_while(|token| token.kind != TokenKind::End)
}

/// The first token at or after a byte offset.
pub(super) fn token_at(text: &str, offset: usize) -> Token<'_> {
    let rest = text[offset..].trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
    let start = text.len() - rest.len();
    let (kind, length) = classify(rest);
    Token { kind, text: &rest[..length], span: (start..start + length).into() }
}

fn classify(rest: &str) -> (TokenKind, usize) {
    let Some(first) = rest.chars().next() else { return (TokenKind::End, 0) };
    match first {
        '"' | '\'' => string(rest),
        '{' | '}' | '[' | ']' | '(' | ')' | ',' => (TokenKind::Mark(first), 1),
        '0'..='9' => (TokenKind::Number, number_length(rest)),
        '-' if rest[1..].starts_with(|c: char| c.is_ascii_digit()) => {
            (TokenKind::Number, 1 + number_length(&rest[1..]))
        }
        'a'..='z' | 'A'..='Z' | '_' => word(rest),
        _ => match OPERATORS.into_iter().find(|op| rest.starts_with(<&str>::from(op))) {
            Some(op) => (TokenKind::Op(op), <&str>::from(op).len()),
            None if first == '!' => (TokenKind::Mark('!'), 1),
            None => (TokenKind::Stray, first.len_utf8()),
        },
    }
}

fn string(rest: &str) -> (TokenKind, usize) {
    let bytes = rest.as_bytes();
    let mut at = 1;
    while let Some(&byte) = bytes.get(at) {
        if byte == bytes[0] {
            return (TokenKind::String, at + 1);
        }
        at += if byte == b'\\' { 2 } else { 1 };
    }
    (TokenKind::OpenString, rest.len())
}

/// Takes `10.0.0.1` and `2024-01-01` whole, so that the error can be about all of it.
fn number_length(rest: &str) -> usize {
    rest.find(|c: char| !(c.is_ascii_alphanumeric() || "._+-:".contains(c))).unwrap_or(rest.len())
}

fn word(rest: &str) -> (TokenKind, usize) {
    let mut length = rest.find(|c: char| !(c.is_ascii_alphanumeric() || c == '_')).unwrap_or(rest.len());
    if rest[length..].starts_with('?') {
        return (TokenKind::Word, length + 1);
    }
    let mut kind = TokenKind::Word;
    while rest[length..].starts_with('.') {
        kind = TokenKind::Dotted;
        length += 1 + segment_length(&rest[length + 1..]);
    }
    (kind, length)
}

/// The length of the path segment that starts `rest`, with its quotes or index.
fn segment_length(rest: &str) -> usize {
    if rest.starts_with('"') {
        return enclosed_length(rest, 1, "\"");
    }
    if rest.starts_with("match(\"") {
        return enclosed_length(rest, 7, "\")");
    }
    let ends_key = |c: char| c.is_whitespace() || ".\",[]!<=>~".contains(c);
    let key = rest[..rest.find(ends_key).unwrap_or(rest.len())].trim_end_matches([')', '}']);
    let index = rest[key.len()..].strip_prefix('[').and_then(|inside| {
        let digits = inside.bytes().take_while(u8::is_ascii_digit).count();
        (digits > 0 && inside[digits..].starts_with(']')).then_some(digits + 2)
    });
    key.len() + index.unwrap_or(0)
}

/// PuppetDB knows no escapes here: a segment ends at the first closer before a dot or a space. A closer before
/// punctuation ends it too, so that the missing space can be reported.
fn enclosed_length(rest: &str, opener: usize, closer: &str) -> usize {
    let ends_segment = |c: char| c.is_whitespace() || ".,[])}!<=>~".contains(c);
    for (at, c) in rest.char_indices().skip(opener) {
        if c == '\n' {
            return at;
        }
        if rest[at..].strip_prefix(closer).is_some_and(|after| after.chars().next().is_none_or(ends_segment)) {
            return at + closer.len();
        }
    }
    rest.len()
}

/// The segments of a dotted token, after its root and first dot, as they were typed.
pub(super) fn segments(mut path: &str) -> Vec<&str> {
    let mut found = Vec::new();
    loop {
        let (segment, rest) = path.split_at(segment_length(path));
        found.push(segment);
        match rest.strip_prefix('.') {
            Some(rest) => path = rest,
            None => return found,
        }
    }
}
