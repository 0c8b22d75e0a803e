//! How the server itself is doing.

use std::borrow::Cow;

use serde_json::{Value, json};

use crate::model::value_text;
use crate::problem::Result;
use crate::source::Health;
use crate::tui::widgets::{Cell, Column, List, TableView};
use crate::tui::{BoxedScreen, QueryContext, Rich, Screen, Tone};

type Reading = (String, Value);

const NOTE: &str = "note";

/// Notes share a name, so their words tell them apart.
fn key((name, value): &Reading) -> Cow<'_, str> {
    if name == NOTE { value_text(value) } else { name.into() }
}

async fn readings(QueryContext { source, .. }: QueryContext) -> Result<Vec<Reading>> {
    let Health { version, state, queue_depth, metrics, notes } = source.health().await?;
    let basics = [
        ("source", json!(source.origin().to_string())),
        ("version", json!(version)),
        ("state", json!(state)),
        ("queue depth", json!(queue_depth)),
    ];
    let basics = basics.into_iter().filter(|(_, value)| !value.is_null()).map(|(name, value)| (name.into(), value));
    let notes = notes.into_iter().map(|note| (NOTE.into(), note.into()));
    Ok(basics.chain(metrics).chain(notes).collect())
}

pub fn page() -> BoxedScreen {
    let columns = vec![
        Column::new("reading", |(name, _): &Reading| Cell::toned(name, Tone::Field)),
        Column::new("value", |(_, value): &Reading| Cell::Value(value)).grow(),
    ];
    List::new("Server health", TableView::new(key, columns), readings)
        .detail(3, |(_, value), _| Rich::lines(&value_text(value), Tone::Text))
        .boxed()
}
