//! The pages and dialogs, by subject.

pub mod browse;
pub mod explain;
pub mod fleet;
pub mod jobs;
pub mod query;
pub mod runs;
pub mod triage;

use super::{BoxedScreen, Destination, Shared, Tab};

pub(super) fn first_page(tab: Tab) -> BoxedScreen {
    match tab {
        Tab::Overview => triage::overview(),
        Tab::Nodes => fleet::nodes(),
        Tab::Reports => browse::reports(),
        Tab::Facts => browse::facts(),
        Tab::Query => query::workbench(),
        Tab::Runs => runs::history(),
    }
}

/// What the palette reaches besides actions.
pub(super) fn destinations(shared: &Shared) -> Vec<Destination> {
    let subjects = [triage::destinations, browse::destinations, explain::destinations, jobs::destinations];
    subjects.into_iter().flat_map(|destinations| destinations(shared)).collect()
}
