//! Why a node has its classes, and whether its machine exists.

pub fn node(_certname: &str) -> crate::ui::BoxedScreen {
    crate::ui::dialogs::text_page("", Vec::new())
}

pub fn destinations(_shared: &crate::ui::Shared) -> Vec<crate::ui::Destination> {
    Vec::new()
}
