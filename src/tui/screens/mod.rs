//! The pages and dialogs, by subject.
//!
//! Subjects are listed from the bottom layer up, and imports point only down. To open a page of a subject above it, a
//! screen follows a [`Link`].

pub mod browse;
pub mod launch;

pub mod explain;
pub mod runs;

pub mod fleet;
pub mod query;

pub mod triage;

use super::{BoxedScreen, Destination, Link, SharedState, Tab};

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

pub(super) fn linked_page(link: Link) -> BoxedScreen {
    match link {
        Link::Node(certname) => fleet::node(&certname),
        Link::Report(hash) => fleet::report(&hash),
        Link::Run(id) => runs::live(id),
    }
}

/// What the palette reaches besides actions.
pub(super) fn destinations(shared: &SharedState) -> Vec<Destination> {
    let subjects = [triage::destinations, browse::destinations, explain::destinations, launch::destinations];
    subjects.into_iter().flat_map(|destinations| destinations(shared)).collect()
}
