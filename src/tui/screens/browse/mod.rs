//! Reports, events, facts, catalogs, classes, packages and the server's health.
//!
//! Start at [`destinations`], which names each page for the palette. A list that has a command is defined in
//! `views`, and its file here adds only what the console has: detail panes, and the keys that lead to other pages.

mod catalog;
mod classes;
mod compare;
mod events;
mod facts;
mod health;
mod node_picker;
mod parts;
mod report_filter;
mod reports;
mod resources;
pub(super) mod timeline;
mod upkeep;

pub use catalog::catalog;
pub use compare::{compare_catalogs, compare_facts, compare_facts_with};
pub(super) use events::event_list;
pub use facts::facts;
pub(super) use parts::{labelled, swap};
pub use reports::reports;
pub(super) use resources::declaration;

use self::compare::compare_catalog_with;
use self::node_picker::pick_node;
use crate::source::queries::{ClassKind, EventGrouping, ScopedSource};
use crate::tui::widgets::List;
use crate::tui::{Destination, QueryContext, Screen, SharedState};
use crate::views::packages::PackageList;
use crate::views::timeline::{Reach, TimelineList};

impl QueryContext {
    pub fn scoped(self) -> ScopedSource {
        self.session.fleet(self.source, self.scope)
    }
}

pub fn destinations(_shared: &SharedState) -> Vec<Destination> {
    vec![
        Destination::page("events", "The latest runs' events by class, resource or node", || {
            events::summary(EventGrouping::Class)
        }),
        Destination::page("resources", "Search resources across the fleet", resources::search),
        Destination::page("classes", "Classes, with their nodes by status", || classes::page(ClassKind::Any)),
        Destination::page("roles", "Role classes, with their nodes by status", || classes::page(ClassKind::Role)),
        Destination::page("profiles", "Profile classes, with their nodes by status", || {
            classes::page(ClassKind::Profile)
        }),
        Destination::page("packages", "The package inventory, where the server has one", || {
            List::of(PackageList::default()).boxed()
        }),
        Destination::page("patches", "Pending updates and reboots, by package", upkeep::patches),
        Destination::page("warnings", "The latest runs' warnings, grouped", upkeep::warnings),
        Destination::page("slowest", "The slowest runs and resource types", upkeep::slowest_runs),
        Destination::new("timeline", "Changes, failures, versions, boots and runs", |_, console| {
            console.open(timeline::page(TimelineList::new(console.session.past_runs(), Reach::Day)));
        }),
        Destination::page("catalogs", "A node's resources, parameters and edges", || pick_node("Catalog of", catalog)),
        Destination::page("compare facts", "Where two nodes' facts differ", || {
            pick_node("Compare the facts of", compare_facts_with)
        }),
        Destination::page("compare catalogs", "Where two nodes' catalogs differ", || {
            pick_node("Compare the catalog of", compare_catalog_with)
        }),
        Destination::page("health", "PuppetDB's version, queue and metrics", health::page),
    ]
}
