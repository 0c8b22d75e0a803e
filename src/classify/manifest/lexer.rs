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

/// The tokens with their lines, or else the line and the name of something that never ends.
pub fn tokens(text: &str) -> Result<Vec<(ManifestToken<'_>, usize)>, (usize, &'static str)> {
    let mut lexer = Lexer { rest: text, heredoc_tags: Vec::new(), tokens: Vec::new() };
    let mut line = 1;
    while !lexer.rest.is_empty() {
        let (token, length) = lexer.next().map_err(|what| (line, what))?;
        lexer.tokens.extend(token.map(|token| (token, line)));
        line += lexer.rest[..length].bytes().filter(|&byte| byte == b'\n').count();
        lexer.rest = &lexer.rest[length..];
    }
    Ok(lexer.tokens)
}

struct Lexer<'a> {
    rest: &'a str,
    /// Of heredocs that were opened on this line, whose text starts on the next.
    heredoc_tags: Vec<&'a str>,
    tokens: Vec<(ManifestToken<'a>, usize)>,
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
            '"' => closing_double(rest)
                .map_or(Err("a string"), |end| token(ManifestToken::DoubleQuoted(&rest[1..end]), end + 1)),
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
            _ => match name_length(rest) {
                0 => {
                    let is_pair = ["=>", "==", "=~", "->", "~>", "+>"].iter().any(|pair| rest.starts_with(pair));
                    let length = if is_pair { 2 } else { first.len_utf8() };
                    token(ManifestToken::Mark(&rest[..length]), length)
                }
                length => token(ManifestToken::Word(&rest[..length]), length),
            },
        }
    }

    /// After a value, a slash divides.
    fn expects_value(&self) -> bool {
        match self.tokens.last().map(|(token, _)| *token) {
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

/// As [`closing`], for a string whose `${...}` may hold strings and braces of their own.
fn closing_double(text: &str) -> Option<usize> {
    let bytes = text.as_bytes();
    let mut at = 1;
    let mut open = vec![b'"'];
    loop {
        match (*open.last()?, *bytes.get(at)?) {
            (_, b'\\') => at += 1,
            (b'"', b'$') if bytes.get(at + 1) == Some(&b'{') => {
                open.push(b'{');
                at += 1;
            }
            (b'"', b'"') if open.len() == 1 => return Some(at),
            (b'"', b'"') | (b'{', b'}') => drop(open.pop()),
            (b'{', byte @ (b'"' | b'{')) => open.push(byte),
            (b'{', b'\'') => at += closing(&text[at..], b'\'')?,
            _ => {}
        }
        at += 1;
    }
}
