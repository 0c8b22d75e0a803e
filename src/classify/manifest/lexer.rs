//! Splits Puppet code into tokens, so that nothing in a string, comment, regex or heredoc is taken for code.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ManifestToken<'a> {
    /// A name, a keyword, a type or a number.
    Word(&'a str),
    /// Without its `$`.
    Variable(&'a str),
    SingleQuoted(&'a str),
    DoubleQuoted(&'a str),
    Regex(&'a str),
    Heredoc,
    Mark(&'a str),
}

#[derive(Clone, Copy, Debug)]
pub struct Lexeme<'a> {
    pub token: ManifestToken<'a>,
    pub line: usize,
    /// White space before it tells a list from an index.
    pub is_spaced: bool,
}

/// Longest first.
const LONG_MARKS: [&str; 18] =
    ["<<|", "|>>", "=>", "==", "=~", "!=", "!~", "->", "~>", "<-", "<~", "+>", "<=", ">=", "<<", ">>", "<|", "|>"];

/// The tokens with their lines, or else the line and the name of something that never ends.
pub fn tokens(text: &str) -> Result<Vec<Lexeme<'_>>, (usize, &'static str)> {
    let mut lexer = Lexer { rest: text, heredoc_tags: Vec::new(), tokens: Vec::new() };
    let mut line = 1;
    let mut is_spaced = true;
    while !lexer.rest.is_empty() {
        let (token, length) = lexer.next().map_err(|what| (line, what))?;
        lexer.tokens.extend(token.map(|token| Lexeme { token, line, is_spaced }));
        is_spaced = token.is_none();
        line += lexer.rest[..length].bytes().filter(|&byte| byte == b'\n').count();
        lexer.rest = &lexer.rest[length..];
    }
    Ok(lexer.tokens)
}

struct Lexer<'a> {
    rest: &'a str,
    /// Of heredocs that were opened on this line, whose text starts on the next.
    heredoc_tags: Vec<&'a str>,
    tokens: Vec<Lexeme<'a>>,
}

impl<'a> Lexer<'a> {
    /// The next token, if the text starts with one, and how many bytes to move on.
    fn next(&mut self) -> Result<(Option<ManifestToken<'a>>, usize), &'static str> {
        let rest = self.rest;
        let first = rest.chars().next().unwrap_or_default();
        let token = |token, length| Ok((Some(token), length));
        match first {
            '\n' => Ok((None, 1 + self.heredoc_texts().ok_or("a heredoc")?)),
            _ if first.is_whitespace() => Ok((None, first.len_utf8())),
            '#' => Ok((None, rest.find('\n').unwrap_or(rest.len()))),
            '/' if rest.starts_with("/*") => Ok((None, 4 + rest[2..].find("*/").ok_or("a comment")?)),
            '\'' => closing(rest, b'\'')
                .map_or(Err("a string"), |end| token(ManifestToken::SingleQuoted(&rest[1..end]), end + 1)),
            '"' => {
                partner(rest).map_or(Err("a string"), |end| token(ManifestToken::DoubleQuoted(&rest[1..end]), end + 1))
            }
            '/' if self.expects_value() => match closing(rest, b'/').filter(|&end| !rest[..end].contains('\n')) {
                Some(end) => token(ManifestToken::Regex(&rest[1..end]), end + 1),
                None => token(ManifestToken::Mark("/"), 1),
            },
            '@' if rest.starts_with("@(") => {
                let end = rest.find(')').ok_or("a heredoc")?;
                let tag = rest[2..end].split([':', '/']).next().unwrap_or_default();
                self.heredoc_tags.push(tag.trim().trim_matches('"'));
                token(ManifestToken::Heredoc, end + 1)
            }
            '$' => {
                let length = 1 + name_length(&rest[1..]);
                token(ManifestToken::Variable(&rest[1..length]), length)
            }
            _ => match word_length(rest) {
                0 => {
                    let length = LONG_MARKS
                        .iter()
                        .find(|mark| rest.starts_with(**mark))
                        .map_or(first.len_utf8(), |mark| mark.len());
                    token(ManifestToken::Mark(&rest[..length]), length)
                }
                length => token(ManifestToken::Word(&rest[..length]), length),
            },
        }
    }

    /// After a value, a slash divides.
    fn expects_value(&self) -> bool {
        match self.tokens.last().map(|last| last.token) {
            Some(ManifestToken::Word(word)) => {
                ["node", "and", "or", "in", "if", "elsif", "unless", "case"].contains(&word)
            }
            Some(ManifestToken::Mark(mark)) => ![")", "]"].contains(&mark),
            last => last.is_none(),
        }
    }

    /// The length of the heredoc texts that follow the line end at the start of the text.
    fn heredoc_texts(&mut self) -> Option<usize> {
        let mut lines = self.rest[1..].split_inclusive('\n');
        let mut length = 0;
        for tag in self.heredoc_tags.drain(..) {
            let is_end = |line: &&str| line.trim().trim_start_matches(['|', '-', ' ', '\t']) == tag;
            lines.by_ref().inspect(|line| length += line.len()).find(is_end)?;
        }
        Some(length)
    }
}

/// As [`name_length`], but a bare word may hold hyphens, and a number a point.
fn word_length(text: &str) -> usize {
    let joint = match text.chars().next() {
        Some('0'..='9') => '.',
        Some('a'..='z' | '_') => '-',
        _ => return name_length(text),
    };
    let continues = |c: char| if joint == '.' { c.is_ascii_digit() } else { c.is_ascii_alphanumeric() };
    let mut length = name_length(text);
    while text[length..].strip_prefix(joint).is_some_and(|rest| rest.starts_with(continues)) {
        length += 1 + name_length(&text[length + 1..]);
    }
    length
}

/// Of a name such as `::profile::base`, at the start of the text.
pub fn name_length(text: &str) -> usize {
    let mut rest = text;
    loop {
        let word = rest.strip_prefix("::").unwrap_or(rest);
        let after = word.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
        if after.len() == word.len() {
            return text.len() - rest.len();
        }
        rest = after;
    }
}

/// Where the `delimiter` that starts the text comes again, unescaped.
fn closing(text: &str, delimiter: u8) -> Option<usize> {
    let mut bytes = text.bytes().enumerate().skip(1);
    while let Some((at, byte)) = bytes.next() {
        if byte == delimiter {
            return Some(at);
        } else if byte == b'\\' {
            bytes.next();
        }
    }
    None
}

/// The partner of the `"` or `{` that starts the text. A string's `${...}` may hold strings and braces of its own.
pub fn partner(text: &str) -> Option<usize> {
    let bytes = text.as_bytes();
    let mut at = 1;
    let mut open = vec![*bytes.first()?];
    loop {
        match (*open.last()?, *bytes.get(at)?) {
            (_, b'\\') => at += 1,
            (b'"', b'$') if bytes.get(at + 1) == Some(&b'{') => {
                open.push(b'{');
                at += 1;
            }
            (b'"', b'"') | (b'{', b'}') if open.len() == 1 => return Some(at),
            (b'"', b'"') | (b'{', b'}') => drop(open.pop()),
            (b'{', byte @ (b'"' | b'{')) => open.push(byte),
            (b'{', b'\'') => at += closing(&text[at..], b'\'')?,
            _ => {}
        }
        at += 1;
    }
}
