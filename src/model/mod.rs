//! Plain data shared by every layer: a [`Node`] and its [`Status`], the statuses of reports and events, and the
//! [`Table`] in which rows leave pupdeck as text, CSV or JSON.

mod disabled;
mod event;
mod node;
mod table;

pub use disabled::{AgentLock, DisabledNodes, Disablement};
pub use event::{EventStatus, LogLevel, resource_of_log};
pub use node::{CacheUse, Node, ReportStatus, Status};
pub use table::{Table, value_text};
