//! The node list, and what there is to know of one node or one report.
//!
//! Start at [`NodeListing`]. It is no `View`, because the console shows its rows as they arrive, and fetches details
//! again only for the nodes that changed. Its columns are in `columns.rs`, for the console and for `pupdeck nodes`.

mod columns;
mod details;
mod finding;
mod listing;
mod roster;
mod summary;

pub use columns::{FactColumns, NodeRecord, NodeTable, columns};
pub use details::{Log, NodeDetails, ReportDetails};
pub use finding::find_node;
pub use listing::{EventCounts, NodeListing, NodeRow};
pub use summary::{LoadedNode, NodeError, NodeSummary, shared_errors};
