//! The columns of the node list, and the dialog that chooses its facts.

use crate::model::Status;
use crate::pql::Path;
use crate::tui::dialogs::{self, Picker};
use crate::tui::widgets::{Cell, Column, TextField};
use crate::tui::{Cx, Rich, Screen, SharedState, Tone};
use crate::views::nodes::{EventCounts, NodeRow};

pub const STATUS_COLUMN: usize = 1;

/// Facts that the user chose outrank the standard columns when the terminal is narrow.
pub fn columns(paths: &[Path], are_chosen: bool) -> Vec<Column<NodeRow>> {
    let count = |title, count: fn(EventCounts) -> usize| {
        Column::new(title, move |row: &NodeRow| {
            row.events.map_or(Cell::Empty, |events| Cell::Count(count(events), Tone::Text))
        })
        .hidden()
    };
    let yielding = |column: Column<NodeRow>| if are_chosen { column.optional() } else { column };
    let mut columns = vec![
        Column::new("certname", |row: &NodeRow| {
            Cell::toned(&row.node.certname, if row.node.is_active() { Tone::Text } else { Tone::Dim })
        }),
        Column::new("status", |row: &NodeRow| Cell::Status(row.status)),
        yielding(Column::new("flags", flags).exporting(|row| row.flag_words().collect())),
        yielding(Column::new("reported", |row: &NodeRow| row.node.report_timestamp.map_or(Cell::Empty, Cell::Age))),
        Column::new("environment", |row: &NodeRow| Cell::maybe(row.node.facts_environment.as_deref())).optional(),
        Column::new("events", events).optional().unexported(),
        count("failed", |events| events.failed),
        count("changed", |events| events.changed),
        count("noop", |events| events.noop),
    ];
    columns.extend(paths.iter().enumerate().map(|(index, path)| {
        let fact = Column::new(path.to_string(), move |row: &NodeRow| match row.fact(index) {
            serde_json::Value::Null => Cell::Empty,
            value => Cell::Value(value),
        });
        if are_chosen { fact } else { fact.optional() }
    }));
    columns
}

/// `✗1 ●3`: failed, changed and noop events in the latest run.
fn events(row: &NodeRow) -> Cell<'_> {
    let EventCounts { failed, changed, noop } = row.events.unwrap_or_default();
    let counts = [(Status::Failed, failed), (Status::Changed, changed), (Status::Noop, noop)];
    let shown = counts.into_iter().filter(|&(_, count)| count > 0).map(|(status, count)| {
        let (symbol, tone) = Tone::of_status(status);
        Rich::new(format!("{symbol}{count}"), tone)
    });
    if failed + changed + noop == 0 { Cell::Empty } else { Cell::Rich(Rich::join(shown, " ")) }
}

fn flags(row: &NodeRow) -> Cell<'_> {
    let tone = if row.status == Status::Unreported { Tone::Unreported } else { Tone::Warning };
    match row.flag_words().map(std::borrow::Cow::Borrowed).reduce(|all, word| format!("{all} {word}").into()) {
        Some(words) => Cell::toned(words, tone),
        None => Cell::Empty,
    }
}

/// Offers the named sets, and a line to type any facts on.
pub fn choose<S: Screen>(current: &[Path], cx: &mut Cx<S>, chosen: fn(&mut S, Vec<Path>, &mut Cx<S>)) {
    const TYPED: &str = "other facts…";
    let listed = |paths: &[Path]| paths.iter().map(Path::to_string).collect::<Vec<_>>().join(", ");
    let mut sets: Vec<(String, Vec<Path>)> = cx.session.settings().console.column_sets().into_iter().collect();
    sets.push((TYPED.into(), current.to_vec()));
    let columns = vec![
        Column::new("set", |set: &(String, Vec<Path>)| Cell::text(&set.0)),
        Column::new("facts", move |set: &(String, Vec<Path>)| Cell::toned(listed(&set.1), Tone::Dim)).grow(),
    ];
    Picker::new("Fact columns", sets, |set| set.0.as_str().into(), columns).open(
        cx,
        move |screen, (name, paths), cx| {
            if name != TYPED {
                return chosen(screen, paths, cx);
            }
            let help = "Fact paths with commas between them, such as os.name, networking.ip";
            let parse = |typed: &str, shared: &SharedState| shared.session.settings().console.fact_columns(typed);
            dialogs::parsed_prompt(cx, "Fact columns", help, TextField::new(listed(&paths)), parse, chosen);
        },
    );
}
