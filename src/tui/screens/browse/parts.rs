//! Small pieces that several lists share.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::model::value_text;
use crate::pql::{Entity, Expr, Query, Scope};
use crate::problem::Result;
use crate::source::queries::is_checksum;
use crate::text::{self, fit};
use crate::tui::{BoxedScreen, Console, Rich, Tone};

/// Of a value or a name within a line. Pages and exports have them whole.
pub(super) const LONGEST_INLINE: usize = 400;

/// Shows another page in this one's place.
pub fn swap(console: &mut Console, page: BoxedScreen) {
    console.close();
    console.open(page);
}

/// A line of a detail pane.
pub fn labelled(label: &str, content: Rich) -> Rich {
    Rich::new(format!("{label:<10} "), Tone::Dim).then(content)
}

/// `ensure stopped → running`
pub fn change(property: Option<&str>, old: &Value, new: &Value) -> Rich {
    let shown = |value| {
        let text = value_text(value);
        fit(&text, if is_checksum(&text) { 17 } else { LONGEST_INLINE })
    };
    let property = Rich::new(property.map(|name| format!("{name} ")).unwrap_or_default(), Tone::Field);
    if old.is_null() && new.is_null() {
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

fn label(what: &str, names: &[impl AsRef<str>]) -> String {
    match names {
        [only] => format!("{what}: {}", fit(only.as_ref(), 48)),
        several => format!("{what}: any of {}", several.len()),
    }
}

/// The nodes of some rows, each with a name and its certnames.
pub fn named_nodes<'a, N: IntoIterator<Item = &'a String>>(
    what: &str,
    rows: impl Iterator<Item = (impl AsRef<str>, N)>,
) -> Scope {
    let (names, nodes): (Vec<_>, Vec<N>) = rows.unzip();
    Scope::of_names(nodes.into_iter().flatten().collect::<BTreeSet<_>>()).labelled(label(what, &names))
}

/// The nodes of some rows, each with a name and a test on `entity`.
pub fn tested_nodes(what: &str, entity: Entity, rows: impl Iterator<Item = (impl AsRef<str>, Expr)>) -> Result<Scope> {
    let (names, tests): (Vec<_>, Vec<Expr>) = rows.unzip();
    Ok(Scope::of_query(Query::of(entity).select(["certname"]).and(Expr::any(tests)))?.labelled(label(what, &names)))
}

/// A value whole: text as its lines, and the rest as indented JSON.
pub fn value_lines(value: &Value) -> Vec<Rich> {
    match value {
        Value::String(text) if text.trim_end().contains('\n') => Rich::lines(text, Tone::String),
        Value::Array(_) | Value::Object(_) => Rich::lines(&format!("{value:#}"), Tone::Text),
        scalar => vec![Rich::value(scalar)],
    }
}
