//! A position in a run of tokens.

use super::lexer::ManifestToken;

type Tokens<'t, 'a> = &'t [(ManifestToken<'a>, usize)];

#[derive(Clone)]
pub struct Cursor<'t, 'a> {
    tokens: Tokens<'t, 'a>,
    pub at: usize,
}

impl<'t, 'a> Cursor<'t, 'a> {
    pub fn over(tokens: Tokens<'t, 'a>) -> Self {
        Self { tokens, at: 0 }
    }

    pub fn peek(&self) -> Option<ManifestToken<'a>> {
        self.peek_at(0)
    }

    pub fn peek_at(&self, ahead: usize) -> Option<ManifestToken<'a>> {
        self.tokens.get(self.at + ahead).map(|(token, _)| *token)
    }

    pub fn line(&self) -> usize {
        self.tokens.get(self.at).or(self.tokens.last()).map_or(1, |(_, line)| *line)
    }

    pub fn advance(&mut self) -> Option<ManifestToken<'a>> {
        self.peek().inspect(|_| self.at += 1)
    }

    pub fn take(&mut self, mark: &str) -> bool {
        self.peek() == Some(ManifestToken::Mark(mark)) && self.advance().is_some()
    }

    /// Moves past the bracket here and its partner, and returns what is between them.
    pub fn group(&mut self) -> Self {
        self.advance();
        let start = self.at;
        let mut depth = 1;
        while let Some(token) = self.advance() {
            match token {
                ManifestToken::Mark("(" | "[" | "{") => depth += 1,
                ManifestToken::Mark(")" | "]" | "}") if depth == 1 => {
                    return Self::over(&self.tokens[start..self.at - 1]);
                }
                ManifestToken::Mark(")" | "]" | "}") => depth -= 1,
                _ => {}
            }
        }
        Self::over(&self.tokens[start..])
    }

    /// Moves past `keyword heading { body }`, and returns the heading and the body.
    pub fn definition(&mut self) -> (Tokens<'t, 'a>, Self) {
        self.advance();
        let start = self.at;
        while let Some(token) = self.peek().filter(|token| *token != ManifestToken::Mark("{")) {
            if matches!(token, ManifestToken::Mark("(" | "[")) {
                self.group();
            } else {
                self.advance();
            }
        }
        (&self.tokens[start..self.at], self.group())
    }
}
