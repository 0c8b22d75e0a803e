//! Reports, events, facts, catalogs, classes, packages and the server's health.

pub fn reports() -> crate::ui::BoxedScreen {
    crate::ui::dialogs::text_page("", Vec::new())
}

pub fn facts() -> crate::ui::BoxedScreen {
    crate::ui::dialogs::text_page("", Vec::new())
}

pub fn catalog(_certname: &str) -> crate::ui::BoxedScreen {
    crate::ui::dialogs::text_page("", Vec::new())
}

pub fn compare_facts(_left: &str, _right: &str) -> crate::ui::BoxedScreen {
    crate::ui::dialogs::text_page("", Vec::new())
}

pub fn compare_catalogs(_left: &str, _right: &str) -> crate::ui::BoxedScreen {
    crate::ui::dialogs::text_page("", Vec::new())
}

pub fn destinations(_shared: &crate::ui::Shared) -> Vec<crate::ui::Destination> {
    Vec::new()
}
