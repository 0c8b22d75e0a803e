//! The PQL workbench and the filter builder.

pub fn workbench() -> crate::ui::BoxedScreen {
    crate::ui::dialogs::text_page("", Vec::new())
}

pub fn scope_editor(_shared: &crate::ui::Shared) -> crate::ui::BoxedScreen {
    crate::ui::dialogs::text_page("", Vec::new())
}
