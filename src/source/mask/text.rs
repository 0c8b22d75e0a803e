//! Masks part of a text, and recognises what a masked text came from.

use std::borrow::Cow;

use regex::RegexSet;

use super::{MASK, Secrecy};
use crate::pql::{Expr, Literal, Op};
use crate::text::secrets::{self, user_data};

/// Borrows a text that holds no secret.
pub fn mask_text<'a>(text: &'a str, secrecy: Secrecy, names: &RegexSet) -> Cow<'a, str> {
    let found = match secrecy {
        Secrecy::Open => secrets::find(text, names),
        Secrecy::UserData => user_data::find(text),
        Secrecy::Secret => return MASK.to_owned().into(),
    };
    if found.is_empty() {
        return text.into();
    }
    let mut masked = String::with_capacity(text.len());
    let mut copied = 0;
    for secret in found {
        masked.extend([&text[copied..secret.start], MASK]);
        copied = secret.end;
    }
    (masked + &text[copied..]).into()
}

/// Whether masking could have made `masked` of `clear`.
pub fn is_masked_form(masked: &str, clear: &str) -> bool {
    let Some((first, rest)) = masked.split_once(MASK) else { return false };
    let (middle, last) = rest.rsplit_once(MASK).unwrap_or(("", rest));
    let between = clear.strip_prefix(first).and_then(|clear| clear.strip_suffix(last));
    middle.split(MASK).fold(between, |clear, part| Some(clear?.split_once(part)?.1)).is_some()
}

/// A resource that was chosen from a list is asked for by the title that was shown, which no row has.
pub(super) fn match_masked_titles(filter: &mut Expr) {
    match filter {
        Expr::And(terms) | Expr::Or(terms) => terms.iter_mut().for_each(match_masked_titles),
        Expr::Not(term) => match_masked_titles(term),
        Expr::InQuery { query, .. } | Expr::Related(query) => query.filter.iter_mut().for_each(match_masked_titles),
        Expr::Compare { field, op: op @ Op::Eq, value: Literal::String(title), .. }
            if (field.is("title") || field.is("resource_title")) && title.contains(MASK) =>
        {
            let parts: Vec<String> = title.split(MASK).map(regex::escape).collect();
            *title = format!("^{}$", parts.join(".*"));
            *op = Op::Matches;
        }
        _ => {}
    }
}
