//! Typed queries for reports, events, facts, catalogs and packages.

mod catalog;
mod classes;
mod difference;
mod diffs;
mod events;
mod facts;
mod packages;
mod reports;
mod resources;
mod scoped;

pub use self::scoped::{ScopedSource, tally};
pub(crate) use self::scoped::{latest, name_lists};
pub use catalog::{Catalog, Edge};
pub use classes::{CatalogClass, ClassKind};
pub use difference::Difference;
pub use diffs::is_checksum;
pub use events::{EventFilter, EventGroup, EventGrouping, ResourceEvent};
pub use facts::{FactPath, FactValue, compare_facts};
pub(crate) use facts::{fact_values, is_projectable, leaves};
pub use packages::Package;
pub use reports::{Metric, ReportFilter, ReportPage, ReportSummary};
pub use resources::{ManifestLocation, Resource, ResourceGroup, ResourceSearch, reference};
