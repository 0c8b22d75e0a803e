//! A rule's values as people type them. Quotes are needed only where they change the meaning.

use jiff::Timestamp;

use super::{FilterRule, Operator, RuleSubject, SiteConventions};
use crate::pql::parser::parse_literal;
use crate::pql::schema::FieldType;
use crate::pql::{Literal, SyntaxError};
use crate::text::parse_ago;

impl FilterRule {
    /// A checked rule. On a fact, `8` is a number, `true` a boolean, and `"8"` or any other word a string.
    pub fn typed(
        subject: RuleSubject,
        operator: Operator,
        text: &str,
        site: &SiteConventions,
    ) -> Result<Self, SyntaxError> {
        let pieces = match operator {
            Operator::Missing | Operator::Present => Vec::new(),
            Operator::OneOf => Self::list_items(text).into_iter().filter(|item| !item.trim().is_empty()).collect(),
            _ => vec![text],
        };
        let kind = value_kind(&subject, operator);
        let values = pieces.iter().map(|piece| read(piece.trim(), kind, site.cutoff.now()));
        let rule = Self { subject, operator, values: values.collect::<Result<_, _>>()? };
        rule.filter(site)?;
        Ok(rule)
    }

    /// The text between commas that are outside quotes.
    pub fn list_items(text: &str) -> Vec<&str> {
        let mut items = Vec::new();
        let mut start = 0;
        let mut is_quoted = false;
        let mut is_escaped = false;
        for (at, c) in text.char_indices() {
            match c {
                _ if std::mem::take(&mut is_escaped) => {}
                '\\' => is_escaped = is_quoted,
                '"' => is_quoted = !is_quoted,
                ',' if !is_quoted => items.push(&text[std::mem::replace(&mut start, at + 1)..at]),
                _ => {}
            }
        }
        items.push(&text[start..]);
        items
    }

    /// What [`typed`](Self::typed) reads back as the same values.
    pub fn values_text(&self) -> String {
        self.values.iter().map(|value| self.subject.spell(self.operator, value)).collect::<Vec<_>>().join(", ")
    }
}

impl RuleSubject {
    /// One value as it would be typed. A fact's strings are always quoted, so that their type shows.
    pub fn spell(&self, operator: Operator, value: &Literal) -> String {
        let is_plain = |text: &str| {
            let is_special = |c: char| c.is_control() || c == '"' || (c == ',' && operator == Operator::OneOf);
            !text.is_empty() && text.trim() == text && !text.starts_with('\'') && !text.contains(is_special)
        };
        match value {
            Literal::String(text) if value_kind(self, operator) != FieldType::Json && is_plain(text) => text.clone(),
            _ => value.to_string(),
        }
    }
}

fn value_kind(subject: &RuleSubject, operator: Operator) -> FieldType {
    if matches!(operator, Operator::Contains | Operator::Matches) { FieldType::Text } else { subject.kind() }
}

fn read(text: &str, kind: FieldType, now: Timestamp) -> Result<Literal, SyntaxError> {
    if text.is_empty() {
        return Err(SyntaxError::new(0..0, "the value is missing").instead("Write \"\" for an empty string."));
    }
    if text.starts_with(['"', '\'']) {
        return parse_literal(text);
    }
    Ok(match kind {
        FieldType::Timestamp => parse_ago(text, now).map_or_else(|| text.into(), Literal::from),
        FieldType::Boolean => text.to_lowercase().parse().map_or_else(|_| text.into(), Literal::Bool),
        // `007` and `8.10` would not print as they were typed, so they are text.
        FieldType::Json => {
            parse_literal(text).ok().filter(|value| value.to_string() == text).unwrap_or_else(|| text.into())
        }
        _ => text.into(),
    })
}
