//! Nodes, a node's page and a report's page.
//!
//! Start at `nodes.rs`, the Nodes tab, which opens `node.rs`, which opens `report.rs`. `scope_counter.rs` is not a
//! page: it keeps the count in the scope bar.

mod node;
mod node_columns;
mod node_parts;
mod nodes;
mod report;
mod report_parts;
mod scope_counter;

pub use node::node;
pub use nodes::nodes;
pub use report::report;
pub use scope_counter::{ScopeCounter, find_source, pick_context, pick_environment, scope_counter};

use crate::tui::{Rich, Tone};

/// The names of a page's parts, with the current one lit.
fn part_names(names: impl IntoIterator<Item = String>, current: usize) -> Rich {
    let name = |(index, name): (usize, String)| match index == current {
        true => Rich::new(format!("▸ {name}"), Tone::Key),
        false => Rich::new(name, Tone::Dim),
    };
    Rich::join(names.into_iter().enumerate().map(name), "   ")
}

/// `label value`, for the lines at the top of a page.
fn labelled(label: &str, value: impl Into<String>) -> Rich {
    Rich::new(format!("{label} "), Tone::Dim).and(value, Tone::Text)
}
