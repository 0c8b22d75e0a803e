//! The dialog that chooses the node list's fact columns.

use crate::pql::Path;
use crate::tui::dialogs::{self, Picker};
use crate::tui::widgets::{Cell, Column, TextField};
use crate::tui::{Cx, Screen, SharedState, Tone};

pub const STATUS_COLUMN: usize = 1;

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
