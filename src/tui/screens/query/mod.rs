//! The PQL workbench and the filter builder.

mod editor;
mod filter;
mod knowledge;
mod menu;
mod workbench;

use crate::tui::{BoxedScreen, Screen, SharedState};

pub fn workbench() -> BoxedScreen {
    workbench::Workbench::new().boxed()
}

pub fn scope_editor(shared: &SharedState) -> BoxedScreen {
    filter::FilterDialog::new(shared).boxed()
}
