//! Plain data shared by every layer.

mod node;
mod table;

pub use node::{CacheUse, Node, ReportStatus, Status};
pub use table::{Table, value_text};
