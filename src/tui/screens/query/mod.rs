//! The PQL workbench and the filter builder.

mod completion_cache;
mod editor;
mod filter;
mod menu;
mod workbench;

use crate::tui::{BoxedScreen, Screen, SharedState};

pub fn workbench() -> BoxedScreen {
    workbench::Workbench::new().boxed()
}

pub fn scope_editor(shared: &SharedState) -> BoxedScreen {
    filter::FilterDialog::new(shared).boxed()
}
