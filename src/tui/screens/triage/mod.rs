//! What is wrong and why: the overview, drift, flapping, rollouts and the radiator.
//!
//! Start at `overview.rs`, the console's first page, whose data `board.rs` loads. The analysis is in the crate's own
//! `triage`, and the lists' columns are in `views`.

mod board;
mod cause;
mod chart;
mod chart_table;
mod drift;
mod findings;
mod flapping;
mod overview;
mod radiator;
mod rollout;
mod tiles;

use crate::triage::Period;
use crate::tui::{BoxedScreen, Destination, Screen, SharedState, Tab};
use crate::views::rollout::usual_subject;

pub fn overview() -> BoxedScreen {
    overview::Overview::new().boxed()
}

pub fn destinations(shared: &SharedState) -> Vec<Destination> {
    let rollout_subject = usual_subject(shared.session.settings());
    vec![
        Destination::page("drift", "Changes that noop runs have held back", drift::page),
        Destination::page("flapping", "Resources that change on most runs", flapping::page),
        Destination::page("rollout", "Who has a code version, package or fact value", move || {
            rollout::page(rollout_subject.clone())
        }),
        Destination::new("chart", "The overview's runs by hour or day, as a table", |_, console| {
            console.open(chart_table::page(Period::Hour, console.zone.clone()));
        }),
        Destination::page("radiator", "The fleet's state, for a wall screen", radiator::page),
        // Puppetboard's names for what are tabs here.
        Destination::new("failures", "The overview, with the failed nodes by cause", |_, console| {
            console.go(Tab::Overview);
        }),
        Destination::new("inventory", "The node list, with facts as columns", |_, console| console.go(Tab::Nodes)),
    ]
}
