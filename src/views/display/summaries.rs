//! Short forms of values, places and names, for a cell or a line.

use serde_json::Value;

use super::{Rich, Tone};
use crate::model::value_text;
use crate::source::queries::is_checksum;
use crate::text::{self, fit};

/// The most cells that a value or a name takes within a line. Pages and exports have them whole.
pub const LONGEST_INLINE: usize = 400;

/// `ensure stopped → running`
pub fn change(property: Option<&str>, old: &Value, new: &Value) -> Rich {
    let shown = |value| {
        let text = value_text(value);
        fit(&text, if is_checksum(&text) { 17 } else { LONGEST_INLINE })
    };
    let property = Rich::new(property.map(|name| format!("{name} ")).unwrap_or_default(), Tone::Field);
    if value_text(old).is_empty() && value_text(new).is_empty() {
        return property;
    }
    property.and(shown(old), Tone::Error).and(" → ", Tone::Dim).and(shown(new), Tone::Good)
}

/// A manifest's path from its module on, since what comes before is the same for all.
pub fn short_place(place: &str) -> String {
    let module = place.rfind("/manifests/").and_then(|at| place[..at].rfind('/'));
    fit(&place[module.map_or(0, |slash| slash + 1)..], LONGEST_INLINE)
}

/// The first names, folded.
pub fn folded<'a>(names: impl IntoIterator<Item = &'a String>) -> Rich {
    const MOST_NAMES: usize = 60;
    let mut names = names.into_iter().map(String::as_str);
    let first = text::fold_names(names.by_ref().take(MOST_NAMES)).join(" ");
    Rich::new(first + if names.next().is_some() { " …" } else { "" }, Tone::Dim)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_with_no_values_has_no_arrow() {
        assert_eq!(change(None, &"".into(), &"".into()).plain(), "");
        assert_eq!(change(Some("returns"), &Value::Null, &"".into()).plain(), "returns ");
        assert_eq!(change(Some("comment"), &"".into(), &"Ada".into()).plain(), "comment  → Ada");
    }
}
