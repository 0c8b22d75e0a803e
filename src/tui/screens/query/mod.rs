//! The PQL workbench and the filter builder.
//!
//! Start at `workbench/` for the Query tab, and at `filter/` for the dialog that edits the scope. Both type into an
//! `editor/`, whose choices come from `completion_cache.rs`.

mod completion_cache;
mod editor;
mod filter;
mod menu;
mod workbench;

use crate::problem::{Result, ResultExt};
use crate::tui::{BoxedScreen, Screen, SharedState};

pub fn workbench() -> BoxedScreen {
    workbench::Workbench::new().boxed()
}

pub fn scope_editor(shared: &SharedState) -> BoxedScreen {
    filter::FilterDialog::new(shared).boxed()
}

/// File work must not hold up the runtime's threads.
async fn on_disk<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.or_failed("cannot reach the saved queries")?
}
