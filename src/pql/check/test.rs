//! Whether an operator and a value suit a field.

use super::{Checked, refuse};
use crate::pql::pattern::check_pattern;
use crate::pql::schema::FieldType;
use crate::pql::scope::fact_in;
use crate::pql::{Expr, Field, Literal, Op, Span};
use crate::text::fit;

pub(super) fn compare(field: &Field, kind: FieldType, op: Op, value: &Literal, span: Span) -> Checked {
    if field.is("deactivated") {
        let advice = "Write node_state = \"inactive\", with `deactivated is not null` to leave out expired nodes.";
        return refuse(field.span, "PuppetDB cannot compare `deactivated`", advice);
    }
    if field.is("node_state") {
        let known = |state: &str| ["active", "inactive", "any"].contains(&state.to_lowercase().as_str());
        if !matches!(op, Op::Eq | Op::Ne) || !value.as_str().is_some_and(known) {
            return refuse(span, "this is not a node state", "Write node_state = \"active\", \"inactive\" or \"any\".");
        }
    }
    let operator_fits = match op {
        Op::Eq | Op::Ne => true,
        Op::Matches | Op::NotMatches => !matches!(kind, FieldType::Number | FieldType::Boolean | FieldType::Timestamp),
        Op::PathMatches => kind == FieldType::FactPath,
        _ => field.is_dotted() || matches!(kind, FieldType::Number | FieldType::Timestamp | FieldType::Json),
    };
    if !operator_fits {
        return refuse(field.span, format!("`{op}` does not work on `{field}`"), operators_for(kind));
    }
    match (op, value) {
        (Op::Matches | Op::NotMatches, _) => pattern(value, span),
        (Op::PathMatches, Literal::List(patterns)) => patterns.iter().try_for_each(|one| pattern(one, span)),
        (Op::Lt | Op::Le | Op::Gt | Op::Ge, Literal::String(_)) if kind == FieldType::Json => {
            refuse(span, format!("`{op}` on `{field}` takes a number"), "To compare text, use a path on inventory.")
        }
        _ => fits(field, kind, value, span),
    }
}

pub(super) fn in_list(field: &Field, kind: FieldType, values: &[Literal], span: Span) -> Checked {
    let listable = matches!(
        kind,
        FieldType::Text | FieldType::Timestamp | FieldType::Json | FieldType::FactPath | FieldType::Serialised
    );
    if listable && !field.is("node_state") && !field.is("deactivated") {
        // PuppetDB turns every member into text for a text field.
        let kind = if kind == FieldType::Text { FieldType::Json } else { kind };
        return values.iter().try_for_each(|value| fits(field, kind, value, span));
    }
    let instead = match field.name.as_str() {
        "facts" | "trusted" => Some(fact_in(field, values.to_vec())),
        _ => Expr::any(values.iter().take(3).map(|value| Expr::equals(field.clone(), value.clone()))),
    };
    let instead = instead.map(|expr| expr.to_string()).unwrap_or_default();
    let whole = (field.span.start..span.end).into();
    refuse(whole, format!("PuppetDB fails on `{field} in [...]`"), format!("Write {}", fit(&instead, 200)))
}

pub(super) fn is_null(field: &Field, kind: FieldType) -> Checked {
    if !field.path.takes_null_test() {
        let advice = "To test that it has a value, write ~ \"\".";
        return refuse(field.span, "PuppetDB fails on `is null` after a slash or match()", advice);
    }
    if ["node_state", "latest_report?", "tag"].iter().any(|name| field.is(name)) {
        return refuse(field.span, format!("`{field}` is never null"), operators_for(kind));
    }
    Ok(())
}

fn operators_for(kind: FieldType) -> &'static str {
    match kind {
        FieldType::Number | FieldType::Timestamp => "Use = != < <= > or >=.",
        FieldType::Boolean => "Use = true or = false.",
        FieldType::FactPath => "Use = or ~>, with a list.",
        _ => "Use = != ~ or !~.",
    }
}

fn pattern(value: &Literal, span: Span) -> Checked {
    without_nul(value, span)?;
    check_pattern(value.as_str().unwrap_or_default()).or_else(|why| {
        refuse(
            span,
            format!("bad pattern: {why}"),
            "It is a regular expression: write .* for anything, \\\\. for a dot.",
        )
    })
}

fn without_nul(value: &Literal, span: Span) -> Checked {
    match value {
        Literal::String(text) if text.contains('\0') => {
            refuse(span, "PostgreSQL cannot hold a NUL character", "Take it out.")
        }
        Literal::List(items) => items.iter().try_for_each(|item| without_nul(item, span)),
        _ => Ok(()),
    }
}

fn fits(field: &Field, kind: FieldType, value: &Literal, span: Span) -> Checked {
    without_nul(value, span)?;
    let is_key = |item: &Literal| matches!(item, Literal::String(_) | Literal::Integer(_));
    let wanted = match (kind, value) {
        (FieldType::Text | FieldType::Strings, Literal::String(_))
        | (FieldType::Number, Literal::Integer(_) | Literal::Real(_))
        | (FieldType::Boolean, Literal::Bool(_)) => return Ok(()),
        (FieldType::Timestamp, Literal::String(text)) if is_timestamp(text) => return Ok(()),
        (FieldType::FactPath | FieldType::Tree | FieldType::Json, Literal::List(items)) if items.iter().all(is_key) => {
            return Ok(());
        }
        (FieldType::FactPath, _) => "a list of keys, as in [\"os\", \"name\"]",
        (FieldType::Tree | FieldType::Json, Literal::List(_)) => "a list of strings and integers only",
        (FieldType::Tree | FieldType::Json | FieldType::Serialised | FieldType::Children, _) => return Ok(()),
        (FieldType::Text | FieldType::Strings, _) => "text in quotes",
        (FieldType::Number, _) => "a number, without quotes",
        (FieldType::Boolean, _) => "true or false, without quotes",
        (FieldType::Timestamp, _) => "a time, as in \"2026-01-31T09:00:00Z\" or \"2026-01-31\"",
    };
    refuse(span, format!("`{field}` cannot be compared with this"), format!("Write {wanted}."))
}

fn is_timestamp(text: &str) -> bool {
    let parses = |text: &str| text.parse::<jiff::Timestamp>().is_ok() || text.parse::<jiff::civil::DateTime>().is_ok();
    parses(text) || parses(&format!("{text}-01")) || parses(&format!("{text}-01-01"))
}
