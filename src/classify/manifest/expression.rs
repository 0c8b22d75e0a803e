//! Expressions, by Puppet's precedence.

use serde_json::Value;

use super::lexer::{self, ManifestToken as Token};
use super::parser::{Parsed, Parser};
use super::syntax::{Call, Code, Expression, Lambda, Pattern, Resource};

/// Loosest first.
const OPERATORS: [&[&str]; 12] = [
    &["->", "~>", "<-", "<~"],
    &["="],
    &["or"],
    &["and"],
    &["?"],
    &["<", ">", "<=", ">="],
    &["==", "!="],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
    &["=~", "!~"],
    &["in"],
];
/// Of operators in a row, each of which makes the tree deeper.
const LONGEST_CHAIN: usize = 500;

impl Parser<'_, '_> {
    pub(super) fn expression(&mut self) -> Parsed<Code> {
        self.binary(0)
    }

    /// What an `if` or a `case` looks at.
    pub(super) fn test(&mut self) -> Parsed<Code> {
        let was_in_test = std::mem::replace(&mut self.is_in_test, true);
        let test = self.expression();
        self.is_in_test = was_in_test;
        test
    }

    /// A hash may go without its braces here.
    pub(super) fn argument(&mut self) -> Parsed<Code> {
        let first = self.hash_key()?;
        if !self.take("=>") {
            return Ok(first);
        }
        let line = first.line;
        let mut entries = vec![(first, self.expression()?)];
        while self.is_at(",") && self.peek_at(2) == Some(Token::Mark("=>")) {
            self.advance();
            entries.push(self.entry()?);
        }
        Ok(Code::new(line, Expression::Hash(entries)))
    }

    fn operator(&self) -> Option<(&'static str, usize)> {
        let (Token::Mark(text) | Token::Word(text)) = self.peek()? else { return None };
        let mut levels = OPERATORS.iter().enumerate();
        levels.find_map(|(level, operators)| Some((*operators.iter().find(|operator| **operator == text)?, level)))
    }

    fn binary(&mut self, loosest: usize) -> Parsed<Code> {
        self.descend()?;
        let mut left = self.unary()?;
        let mut length = 0;
        while let Some((operator, level)) = self.operator().filter(|(_, level)| *level >= loosest) {
            self.advance();
            self.lengthen(&mut length)?;
            let line = left.line;
            let expression = match operator {
                "?" => self.selector(left)?,
                "=" => Expression::Assign(left.into(), self.binary(level)?.into()),
                _ if level == 0 => Expression::Other(vec![left, self.binary(1)?]),
                _ => Expression::Binary(operator, left.into(), self.binary(level + 1)?.into()),
            };
            left = Code::new(line, expression);
        }
        self.depth -= 1;
        Ok(left)
    }

    fn lengthen(&self, length: &mut usize) -> Parsed<()> {
        *length += 1;
        if *length > LONGEST_CHAIN {
            return Err((self.line(), format!("more than the limit of {LONGEST_CHAIN} operators in a row")));
        }
        Ok(())
    }

    fn selector(&mut self, subject: Code) -> Parsed<Expression> {
        let entries = if self.take("{") { self.list("}", Self::choice)? } else { vec![self.choice()?] };
        Ok(Expression::Case(
            subject.into(),
            entries.into_iter().map(|(option, value)| (vec![option], vec![value])).collect(),
        ))
    }

    fn choice(&mut self) -> Parsed<(Code, Code)> {
        let option = self.expression()?;
        self.expect("=>")?;
        Ok((option, self.expression()?))
    }

    fn entry(&mut self) -> Parsed<(Code, Code)> {
        let key = self.hash_key()?;
        self.expect("=>")?;
        Ok((key, self.expression()?))
    }

    /// A keyword such as `unless` is only a word before `=>`.
    fn hash_key(&mut self) -> Parsed<Code> {
        match self.peek() {
            Some(Token::Word(word)) if self.is_at_attribute() => {
                let key = Code::new(self.line(), Expression::Literal(word.into()));
                self.advance();
                Ok(key)
            }
            _ => self.expression(),
        }
    }

    fn unary(&mut self) -> Parsed<Code> {
        let line = self.line();
        let Some(Token::Mark(mark @ ("!" | "-" | "*" | "@"))) = self.peek() else { return self.postfix() };
        self.advance();
        let is_exported = mark == "@" && self.take("@");
        self.descend()?;
        let operand = self.unary()?;
        self.depth -= 1;
        let expression = match (mark, operand.expression) {
            // Another node collects it.
            _ if is_exported => Expression::Other(Vec::new()),
            ("@", Expression::Resource(resource)) => Expression::Resource(Resource { is_virtual: true, ..resource }),
            ("!", operand) => Expression::Not(Code::new(line, operand).into()),
            ("*", operand) => Expression::Unfold(Code::new(line, operand).into()),
            ("-", Expression::Literal(Value::Number(number))) => self::number(&format!("-{number}")),
            _ => Expression::Other(Vec::new()),
        };
        Ok(Code::new(line, expression))
    }

    fn postfix(&mut self) -> Parsed<Code> {
        let line = self.line();
        let mut code = Code::new(line, self.primary()?);
        let mut length = 0;
        while let Some(next) = self.lexeme() {
            let names_a_type = matches!(code.expression, Expression::Literal(Value::String(_)) | Expression::Type(_));
            let may_have_body =
                names_a_type || matches!(code.expression, Expression::Index(..) | Expression::Variable(_));
            let expression = match next.token {
                Token::Mark("[") if !next.is_spaced => {
                    self.advance();
                    Expression::Index(code.into(), self.list("]", Self::argument)?)
                }
                Token::Mark(".") => {
                    self.advance();
                    let Some(Token::Word(function)) = self.advance() else {
                        return Err((next.line, "a function's name is expected after `.`".into()));
                    };
                    self.call(function, vec![code])?
                }
                // As in `Array[String]($x)`.
                Token::Mark("(") if !next.is_spaced => self.call("new", vec![code])?,
                Token::Mark("{") if may_have_body && !self.is_in_test => {
                    self.advance();
                    self.resource(code)?
                }
                Token::Mark("<|" | "<<|") => self.collector()?,
                _ => break,
            };
            self.lengthen(&mut length)?;
            code = Code::new(line, expression);
        }
        Ok(code)
    }

    fn collector(&mut self) -> Parsed<Expression> {
        while self.advance().is_some_and(|token| !matches!(token, Token::Mark("|>" | "|>>"))) {}
        if self.take("{") {
            self.resource(Code::new(self.line(), Expression::Default))?;
        }
        Ok(Expression::Other(Vec::new()))
    }

    fn call(&mut self, function: &str, mut arguments: Vec<Code>) -> Parsed<Expression> {
        if self.is_at("(") && self.continues_line() {
            self.advance();
            arguments.extend(self.list(")", Self::argument)?);
        }
        let lambda = self.is_at_lambda().then(|| self.lambda()).transpose()?;
        Ok(self.noted(Call { function: function.trim_start_matches("::").into(), arguments, lambda }))
    }

    /// A `|` may also end the parameters of a lambda, after a default that is a call.
    fn is_at_lambda(&self) -> bool {
        self.is_at("|") && self.peek_at(1) != Some(Token::Mark("{"))
    }

    fn lambda(&mut self) -> Parsed<Lambda> {
        self.advance();
        let parameters = self.list("|", Self::parameter)?;
        if self.take(">>") {
            self.test()?;
        }
        Ok(Lambda { parameters, body: self.block()? })
    }

    fn primary(&mut self) -> Parsed<Expression> {
        let line = self.line();
        Ok(match self.advance() {
            Some(Token::Variable(name)) => Expression::Variable(name.into()),
            Some(Token::SingleQuoted(text)) => {
                Expression::Literal(text.replace("\\'", "'").replace("\\\\", "\\").into())
            }
            Some(Token::DoubleQuoted(text)) => self.interpolated(text, line),
            Some(Token::Regex(text)) => Expression::Pattern(Pattern::new(text)),
            Some(Token::Heredoc) => Expression::Other(Vec::new()),
            Some(Token::Mark("(")) => self.bracketed(")", Self::expression)?.expression,
            Some(Token::Mark("[")) => Expression::List(self.list("]", Self::argument)?),
            Some(Token::Mark("{")) => Expression::Hash(self.list("}", Self::entry)?),
            Some(Token::Word(word)) => self.word(word)?,
            Some(Token::Mark(mark)) => return Err((line, format!("`{mark}` is unexpected"))),
            None => return Err((line, "the code ends too early".into())),
        })
    }

    fn word(&mut self, word: &str) -> Parsed<Expression> {
        let first = word.trim_start_matches("::").chars().next().unwrap_or_default();
        Ok(match word {
            "true" | "false" => Expression::Literal((word == "true").into()),
            "undef" => Expression::Literal(Value::Null),
            "default" => Expression::Default,
            "if" | "unless" => self.conditional(word)?,
            "case" => self.case()?,
            _ if first.is_ascii_digit() => number(word),
            _ if self.is_at("(") && self.continues_line() => self.call(word, Vec::new())?,
            _ if first.is_ascii_uppercase() => Expression::Type(word.trim_start_matches("::").into()),
            _ => Expression::Literal(word.into()),
        })
    }

    fn conditional(&mut self, keyword: &str) -> Parsed<Expression> {
        let mut test = self.test()?;
        if keyword == "unless" {
            test = Code::new(test.line, Expression::Not(test.into()));
        }
        let mut branches = vec![(test, self.block()?)];
        while self.take_word("elsif") {
            branches.push((self.test()?, self.block()?));
        }
        Ok(Expression::If(branches, if self.take_word("else") { self.block()? } else { Vec::new() }))
    }

    fn case(&mut self) -> Parsed<Expression> {
        let subject = self.test()?;
        self.expect("{")?;
        let branches = self.bracketed("}", |parser| {
            let mut branches = Vec::new();
            while !parser.is_at("}") {
                branches.push((parser.list(":", Self::expression)?, parser.block()?));
            }
            Ok(branches)
        })?;
        Ok(Expression::Case(subject.into(), branches))
    }

    /// A string that cannot be read has no known value, and is no fault.
    fn interpolated(&self, text: &str, line: usize) -> Expression {
        self.string_parts(text, line).map_or(Expression::Other(Vec::new()), Expression::Text)
    }

    fn string_parts(&self, mut text: &str, line: usize) -> Option<Vec<Code>> {
        let literal = |text: &str| Code::new(line, Expression::Literal(text.into()));
        let mut parts = Vec::new();
        while let Some(at) = text.find(['$', '\\']) {
            parts.push(literal(&text[..at]));
            let rest = &text[at + 1..];
            let (part, length) = match (&text[at..=at], rest.chars().next()) {
                ("\\", Some('n')) => (literal("\n"), 1),
                ("\\", Some('t')) => (literal("\t"), 1),
                ("\\", Some('\\' | '"' | '\'' | '$')) => (literal(&rest[..1]), 1),
                ("\\", Some('r' | 's' | 'u' | '\n')) => return None,
                ("$", Some('{')) => {
                    let end = lexer::partner(rest)?;
                    (self.hole(&rest[1..end], line)?, end + 1)
                }
                ("$", _) if let length @ 1.. = lexer::name_length(rest) => {
                    (Code::new(line, Expression::Variable(rest[..length].into())), length)
                }
                (itself, _) => (literal(itself), 0),
            };
            parts.push(part);
            text = &rest[length..];
        }
        parts.push(literal(text));
        Some(parts)
    }

    /// The code in `${...}`, where a leading name is a variable unless it is called.
    fn hole(&self, code: &str, line: usize) -> Option<Code> {
        let mut tokens = lexer::tokens(code).ok()?;
        let is_variable = matches!(tokens.get(1).map(|next| next.token), None | Some(Token::Mark("[" | ".")));
        for lexeme in &mut tokens {
            lexeme.line = line;
        }
        if let (Token::Word(name), true) = (tokens.first()?.token, is_variable) {
            tokens[0].token = Token::Variable(name);
        }
        let mut parser = Parser::new(&tokens, self.file());
        parser.depth = self.depth;
        parser.expression().ok().filter(|_| parser.peek().is_none())
    }
}

fn number(text: &str) -> Expression {
    serde_json::from_str(text)
        .map_or(Expression::Other(Vec::new()), |number| Expression::Literal(Value::Number(number)))
}
