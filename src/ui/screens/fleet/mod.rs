//! Nodes, a node's page and a report's page.

mod census;

pub use census::{Census, census, pick_context, pick_environment};

pub fn nodes() -> crate::ui::BoxedScreen {
    crate::ui::dialogs::text_page("", Vec::new())
}

pub fn node(_certname: &str) -> crate::ui::BoxedScreen {
    crate::ui::dialogs::text_page("", Vec::new())
}

pub fn report(_hash: &str) -> crate::ui::BoxedScreen {
    crate::ui::dialogs::text_page("", Vec::new())
}
