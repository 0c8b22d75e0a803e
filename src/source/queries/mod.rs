//! Typed queries for reports, events, facts, catalogs and packages, one file for each.
//!
//! Start at [`ScopedSource`], a source narrowed to a set of nodes, which every query here takes. How the answers are
//! shown is the business of `views`.

mod catalog;
mod classes;
mod difference;
mod diffs;
mod events;
mod facts;
mod packages;
mod patterns;
mod reports;
mod resources;
mod scoped;
mod time_range;
mod versions;

pub(crate) use self::scoped::{LONGEST_LIST, in_any_state, is_worth_naming, latest, name_lists};
pub use self::scoped::{LockHistory, RowKey, ScopedSource, tally};
pub use catalog::{Catalog, Edge};
pub use classes::{CatalogClass, ClassKind};
pub use difference::Difference;
pub use diffs::is_checksum;
pub use events::{EventFilter, EventGroup, EventGrouping, ResourceEvent};
pub use facts::{FactPath, FactValue, compare_facts};
pub(crate) use facts::{fact_values, is_projectable, leaves};
pub use packages::{Package, PackageFilter};
pub use patterns::nodes_named;
pub use reports::{Metric, ReportFilter, ReportPage, ReportSummary};
pub use resources::{
    ManifestLocation, Resource, ResourceGroup, ResourceSearch, ResourceType, parse_reference, reference,
};
pub use time_range::TimeRange;
pub(crate) use time_range::likely_of_runs_since;
pub use versions::held_versions;
