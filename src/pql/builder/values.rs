//! A rule's values as people type them. Quotes are needed only where they change the meaning.

use jiff::Timestamp;

use super::{FilterRule, Operator, RuleSubject, SiteConventions};
use crate::pql::parser::parse_literal;
use crate::pql::schema::FieldType;
use crate::pql::{FactUnit, Literal, Quantity, SyntaxError};
use crate::text::{fit, parse_ago};

impl FilterRule {
    /// A checked rule. On a fact, `8` is a number, `true` a boolean, and `"8"` or any other word a string.
    /// A size or a duration becomes a number in the fact's own unit.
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
        let mut values = Vec::new();
        for piece in pieces.into_iter().map(str::trim) {
            let amount = if kind == FieldType::Json { read_amount(&subject, operator, piece)? } else { None };
            values.push(match amount {
                Some(number) => number,
                None => read(piece, kind, site.cutoff.now())?,
            });
        }
        let rule = Self { subject, operator, values };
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
    pub fn unit(&self) -> Option<FactUnit> {
        if let Self::Field(field) = self { FactUnit::of(field) } else { None }
    }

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
    if matches!(operator, Operator::Contains | Operator::Matches | Operator::BelowVersion) {
        FieldType::Text
    } else {
        subject.kind()
    }
}

/// The number that a size or a duration stands for. `None` for text that is to be read as any other value.
fn read_amount(subject: &RuleSubject, operator: Operator, text: &str) -> Result<Option<Literal>, SyntaxError> {
    let unit = subject.unit();
    if let Some(count) = unit.and_then(|unit| unit.count(text)) {
        return Ok(Some(count));
    }
    if !operator.is_ordering() || text.is_empty() || text.starts_with(['"', '\'']) {
        return Ok(None);
    }
    // What is left would be ordered as text, which nobody means by an amount.
    match (unit, parse_literal(text)) {
        (Some(_), Ok(number @ (Literal::Integer(_) | Literal::Real(_)))) => Ok(Some(number)),
        (Some(unit), _) => Err(SyntaxError::new(0..0, format!("`{}` is not a number of {}", fit(text, 30), unit.name))
            .advise(format!("Type a number, or an amount such as {}.", unit.examples()))),
        (None, _) if Quantity::readings(text).is_empty() => Ok(None),
        (None, _) => Err(SyntaxError::new(0..0, "this fact's name gives no unit")
            .instead("Choose one that ends in _bytes or seconds, or type a plain number.")),
    }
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
