//! Starting, watching and reviewing runs.

pub fn history() -> crate::ui::BoxedScreen {
    crate::ui::dialogs::text_page("", Vec::new())
}

pub fn watcher() -> crate::ui::BoxedScreen {
    crate::ui::dialogs::text_page("", Vec::new())
}

pub fn dialog(_nodes: crate::pql::Scope, _shared: &crate::ui::Shared) -> crate::ui::BoxedScreen {
    crate::ui::dialogs::text_page("", Vec::new())
}

pub fn destinations(_shared: &crate::ui::Shared) -> Vec<crate::ui::Destination> {
    Vec::new()
}
