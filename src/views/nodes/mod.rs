//! The node list, and what there is to know of one node or one report.

mod details;
mod listing;
mod roster;

pub use details::{Log, LogLevel, NodeDetails, ReportDetails};
pub use listing::{EventCounts, NodeListing, NodeRow};
