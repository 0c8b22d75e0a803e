//! Reads PQL by recursive descent. It accepts what PuppetDB's grammar accepts, and explains the usual mistakes.
//!
//! Start at [`parse`].

mod filter;
mod literal;

use strum::VariantArray;

use super::error::did_you_mean;
use super::lexer::{self, Token, TokenKind};
use super::{Entity, Expr, Field, Function, FunctionCall, Path, Query, SelectedColumn, SortKey, Span, SyntaxError};
use crate::text::{bytes, fit};

/// In bytes. A list of 100,000 long host names fits.
pub const MAX_LENGTH: usize = 16 << 20;

/// Brackets, negations and subqueries inside one another.
const MAX_NESTING: usize = 64;

type Parsed<T> = Result<T, SyntaxError>;

/// A whole query. [`check`](super::check) says whether PuppetDB would answer it.
pub fn parse(text: &str) -> Parsed<Query> {
    Parser::read(text, Parser::query)
}

/// A filter alone, as it would stand between the braces.
pub fn parse_filter(text: &str) -> Parsed<Expr> {
    Parser::read(text, Parser::filter)
}

pub(super) fn parse_literal(text: &str) -> Parsed<super::Literal> {
    Parser::read(text, Parser::literal)
}

/// Whether the text starts as a whole query does, with a word and then `[` or `{`.
pub(super) fn is_query(text: &str) -> bool {
    let first = lexer::token_at(text, 0);
    first.kind == TokenKind::Word && matches!(lexer::token_at(text, first.span.end).kind, TokenKind::Mark('[' | '{'))
}

struct Parser<'a> {
    text: &'a str,
    next: Token<'a>,
    /// Where the last token taken ended.
    end: usize,
    depth: usize,
}

impl<'a> Parser<'a> {
    fn read<T>(text: &'a str, rule: fn(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if text.len() > MAX_LENGTH {
            let message = format!("the query is longer than the limit of {}", bytes(MAX_LENGTH as u64));
            return Err(SyntaxError::new(0..0, message).instead("Select nodes by a fact or a subquery."));
        }
        let mut parser = Self { text, next: lexer::token_at(text, 0), end: 0, depth: 0 };
        let whole = rule(&mut parser).and_then(|tree| match parser.next.kind {
            TokenKind::End => Ok(tree),
            _ => Err(parser.expected("nothing more")),
        });
        whole.map_err(|error| error.in_text(text))
    }

    fn take(&mut self) -> Token<'a> {
        self.end = self.next.span.end;
        std::mem::replace(&mut self.next, lexer::token_at(self.text, self.end))
    }

    fn after_next(&self) -> Token<'a> {
        lexer::token_at(self.text, self.next.span.end)
    }

    fn at(&self, mark: char) -> bool {
        self.next.kind == TokenKind::Mark(mark)
    }

    fn eat(&mut self, mark: char) -> bool {
        self.at(mark).then(|| self.take()).is_some()
    }

    fn eat_word(&mut self, word: &str) -> bool {
        self.next.is_word(word).then(|| self.take()).is_some()
    }

    fn require(&mut self, mark: char, wanted: &str) -> Parsed<()> {
        if self.eat(mark) { Ok(()) } else { Err(self.expected(wanted)) }
    }

    fn require_word(&mut self, word: &str) -> Parsed<()> {
        if self.eat_word(word) { Ok(()) } else { Err(self.expected(&format!("`{word}`"))) }
    }

    fn span_from(&self, start: usize) -> Span {
        (start..self.end).into()
    }

    fn expected(&self, wanted: &str) -> SyntaxError {
        let Token { kind, text, span } = self.next;
        let message = match kind {
            TokenKind::End => format!("expected {wanted}, but the text ends"),
            _ => format!("expected {wanted}, found `{}`", fit(text, 30)),
        };
        let mut error = SyntaxError::new(span, message).advise(slip(text));
        error.unfinished =
            span.end == self.text.len() && matches!(kind, TokenKind::End | TokenKind::Word | TokenKind::OpenString);
        error
    }

    fn nested<T>(&mut self, rule: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth == MAX_NESTING {
            let message = format!("the query nests deeper than the limit of {MAX_NESTING} levels");
            return Err(SyntaxError::new(self.next.span, message).instead("Take out some brackets."));
        }
        self.depth += 1;
        let inner = rule(self);
        self.depth -= 1;
        inner
    }

    fn separated<T>(&mut self, item: fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(',') {
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn query(&mut self) -> Parsed<Query> {
        let start = self.next.span.start;
        let mut query = Query::of(self.entity()?);
        if self.eat('[') {
            if !self.at(']') {
                query.projection = self.separated(Self::column)?;
            }
            self.require(']', "`,` or `]`")?;
        }
        if !self.eat('{') {
            return Err(self.expected("`{`").instead("A query needs braces even with no filter, as in nodes {}."));
        }
        if !self.at('}') && !self.at_clause() {
            query.filter = Some(self.filter()?);
        }
        while self.at_clause() {
            self.clause(&mut query)?;
        }
        self.require('}', "`and`, `or`, a clause or `}`")?;
        query.span = self.span_from(start);
        Ok(query)
    }

    fn entity(&mut self) -> Parsed<Entity> {
        let Ok(entity) = self.next.text.parse() else {
            let is_filter = matches!(self.after_next().kind, TokenKind::Op(_)) || self.next.kind == TokenKind::Dotted;
            let advice = match self.next.kind {
                TokenKind::Mark('[') => "Write PQL, as in nodes[certname] {}, not its JSON form.".into(),
                _ if is_filter => "Put the filter in a query, as in inventory[certname] { ... }.".into(),
                _ => did_you_mean(self.next.text, Entity::VARIANTS.iter().map(<&str>::from)),
            };
            return Err(self.expected("an entity").advise(advice));
        };
        self.take();
        Ok(entity)
    }

    fn at_clause(&self) -> bool {
        ["group", "order", "limit", "offset"].iter().any(|word| self.next.is_word(word))
    }

    fn clause(&mut self, query: &mut Query) -> Parsed<()> {
        let keyword = self.take();
        let repeated = match keyword.text {
            "limit" => query.limit.replace(self.row_count()?).is_some(),
            "offset" => query.offset.replace(self.row_count()?).is_some(),
            "order" => {
                self.require_word("by")?;
                !std::mem::replace(&mut query.order_by, self.separated(Self::sort_key)?).is_empty()
            }
            _ => {
                self.require_word("by")?;
                !std::mem::replace(&mut query.group_by, self.separated(Self::column)?).is_empty()
            }
        };
        let span = self.span_from(keyword.span.start);
        if repeated {
            return Err(SyntaxError::new(span, "this clause is given twice").instead("Keep one of them."));
        }
        if !query.group_by.is_empty() && (query.is_paged() || !query.order_by.is_empty()) {
            return Err(SyntaxError::new(span, "`group by` cannot stand beside `order by`, `limit` or `offset`")
                .instead("Keep `group by` alone, and sort the result."));
        }
        Ok(())
    }

    fn row_count(&mut self) -> Parsed<u64> {
        let count = self.next.text.parse::<i64>().ok().and_then(|count| u64::try_from(count).ok());
        let count = count.ok_or_else(|| self.expected("a number of rows"))?;
        self.take();
        Ok(count)
    }

    fn sort_key(&mut self) -> Parsed<SortKey> {
        let field = self.field()?;
        let descending = !self.eat_word("asc") && self.eat_word("desc");
        Ok(SortKey { field, descending })
    }

    fn column(&mut self) -> Parsed<SelectedColumn> {
        if self.next.kind == TokenKind::Word && self.after_next().kind == TokenKind::Mark('(') {
            return self.call().map(SelectedColumn::Call);
        }
        let typed = self.next.text;
        let mut field = self.field()?;
        field.spelling = (field.to_string() != typed).then(|| typed.to_owned());
        Ok(SelectedColumn::Field(field))
    }

    fn call(&mut self) -> Parsed<FunctionCall> {
        let name = self.next;
        let function = name.text.parse().map_err(|_| {
            self.expected("a function").advise(did_you_mean(name.text, Function::VARIANTS.iter().map(<&str>::from)))
        })?;
        self.take();
        self.take();
        let mut call = FunctionCall { function, field: None, arguments: Vec::new(), span: name.span };
        if !self.at(')') {
            call.field = Some(self.field()?);
            if self.eat(',') {
                call.arguments = self.separated(Self::string)?;
            }
        }
        self.require(')', "`)`")?;
        call.span = self.span_from(name.span.start);
        Ok(call)
    }

    fn field(&mut self) -> Parsed<Field> {
        if !matches!(self.next.kind, TokenKind::Word | TokenKind::Dotted) {
            return Err(self.expected("a field"));
        }
        let Token { text, span, .. } = self.take();
        let Some((name, written)) = text.split_once('.') else {
            return Ok(Field { span, ..Field::dotted(text, Path::default()) });
        };
        if !["facts", "trusted", "parameters"].contains(&name) {
            return Err(SyntaxError::new(span, "a dotted path starts with facts, trusted or parameters")
                .advise(format!("For a fact, write facts.{}.", fit(text, 60))));
        }
        let mut path = Path::default();
        for segment in lexer::segments(written) {
            path.push_written(segment).map_err(|why| {
                let mut error = SyntaxError::new(span, why).instead("Write the path as facts.os.name.");
                error.unfinished = span.end == self.text.len() || text.ends_with('.');
                error
            })?;
        }
        self.require_space_after_path(text)?;
        Ok(Field { span, ..Field::dotted(name, path) })
    }

    fn require_space_after_path(&self, path: &str) -> Parsed<()> {
        let touching = self.next.span.start == self.end && self.next.kind != TokenKind::End;
        let swallowed = matches!(self.next.kind, TokenKind::Mark(')' | '}')) && !path.ends_with([']', ')']);
        if touching && (swallowed || path.ends_with('"')) {
            let mark = fit(self.next.text, 10);
            return Err(SyntaxError::new(self.next.span, format!("PuppetDB reads this `{mark}` as part of the path"))
                .advise(format!("Put a space before the `{mark}`.")));
        }
        Ok(())
    }
}

/// Advice for a token that belongs to another language.
fn slip(found: &str) -> Option<String> {
    let lower = found.get(..found.len().min(8))?.to_ascii_lowercase();
    let advice = match lower.as_str() {
        word if word != found && word != "not" && lexer::is_keyword(word) => {
            return Some(format!("Keywords are lower case: write `{word}`."));
        }
        "&" => "Write `and`.",
        "|" => "Write `or`.",
        "not" => "Negate with `!`, as in !(certname in [\"a\", \"b\"]).",
        "like" | "contains" | "matches" => "Match a pattern with `~`.",
        "=" | "~" => "The operators are = != < <= > >= ~ !~ and ~>.",
        "*" => "Leave the brackets empty: count() counts rows, and nodes[] has every field.",
        "\u{201c}" | "\u{201d}" | "\u{2018}" | "\u{2019}" => "Use straight quotes, not curly ones.",
        _ => return None,
    };
    Some(advice.into())
}
