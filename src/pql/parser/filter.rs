//! The filter between a query's braces.

use super::{Parsed, Parser, slip};
use crate::pql::lexer::TokenKind;
use crate::pql::{Expr, Field, Literal, Op, SyntaxError};

impl Parser<'_> {
    pub(super) fn filter(&mut self) -> Parsed<Expr> {
        let mut either = self.conjunction()?;
        while self.eat_joiner("or")? {
            let mut terms = either.into_disjuncts();
            terms.extend(self.conjunction()?.into_disjuncts());
            either = Expr::Or(terms);
        }
        Ok(either)
    }

    fn conjunction(&mut self) -> Parsed<Expr> {
        let mut both = self.term()?;
        while self.eat_joiner("and")? {
            let mut terms = both.into_conjuncts();
            terms.extend(self.term()?.into_conjuncts());
            both = Expr::And(terms);
        }
        Ok(both)
    }

    fn eat_joiner(&mut self, word: &str) -> Parsed<bool> {
        let before = self.end;
        let span = self.next.span;
        if !self.eat_word(word) {
            return Ok(false);
        }
        if before == span.start || (self.next.span.start == span.end && self.next.kind != TokenKind::End) {
            return Err(SyntaxError::new(span, format!("`{word}` needs a space on each side")).instead("Add them."));
        }
        Ok(true)
    }

    fn term(&mut self) -> Parsed<Expr> {
        if self.eat('!') {
            return Ok(!self.nested(Self::term)?);
        }
        if self.eat('(') {
            let inner = self.nested(Self::filter)?;
            self.require(')', "`and`, `or` or `)`")?;
            return Ok(inner);
        }
        if self.eat('[') {
            let fields = self.separated(Self::field)?;
            self.require(']', "`,` or `]`")?;
            self.require_word("in")?;
            return self.in_query(fields);
        }
        if self.next.text.eq_ignore_ascii_case("not") {
            return Err(self.expected("a field"));
        }
        if self.next.kind == TokenKind::Word && self.after_next().kind == TokenKind::Mark('{') {
            return Ok(Expr::Related(Box::new(self.nested(Self::query)?)));
        }
        let field = self.field()?;
        self.test(field)
    }

    fn test(&mut self, field: Field) -> Parsed<Expr> {
        if self.eat_word("is") {
            let negated = self.eat_word("not");
            self.require_word("null")?;
            return Ok(Expr::IsNull { field, negated });
        }
        if self.eat_word("in") {
            return if self.at('[') { self.in_list(field) } else { self.in_query(vec![field]) };
        }
        let TokenKind::Op(op) = self.next.kind else {
            let advice = slip(self.next.text).unwrap_or("Use = != < <= > >= ~ !~, `in` or `is null`.".into());
            return Err(self.expected("an operator").advise(advice));
        };
        self.take();
        let start = self.next.span.start;
        let value = self.literal()?;
        let span = self.span_from(start);
        match operand_wanted(op, &value) {
            Some(wanted) => Err(SyntaxError::new(span, format!("`{op}` takes {wanted}"))),
            None => Ok(Expr::Compare { field, op, value, span }),
        }
    }

    fn in_list(&mut self, field: Field) -> Parsed<Expr> {
        let start = self.next.span.start;
        let values = self.list()?;
        Ok(Expr::InList { field, values, span: self.span_from(start) })
    }

    fn in_query(&mut self, fields: Vec<Field>) -> Parsed<Expr> {
        if self.next.kind != TokenKind::Word {
            return Err(self.expected("a list or a subquery").instead("Write a list as [\"a\", \"b\"]."));
        }
        Ok(Expr::InQuery { fields, query: Box::new(self.nested(Self::query)?) })
    }
}

/// What the operator takes, if the value is something else.
fn operand_wanted(op: Op, value: &Literal) -> Option<&'static str> {
    match (op, value) {
        (Op::Eq | Op::Ne, _) | (Op::Matches | Op::NotMatches, Literal::String(_)) => None,
        (Op::Matches | Op::NotMatches, _) => Some("a pattern in quotes"),
        (Op::PathMatches, Literal::List(items)) if items.iter().all(|item| item.as_str().is_some()) => None,
        (Op::PathMatches, _) => Some("a list of patterns, as in [\"os\", \".*\"]"),
        (_, Literal::Bool(_) | Literal::List(_)) => Some("a number or a string"),
        _ => None,
    }
}
