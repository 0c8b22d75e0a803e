//! What is wrong and why: the overview, drift, flapping, rollouts and the radiator.

pub fn overview() -> crate::ui::BoxedScreen {
    crate::ui::dialogs::text_page("", Vec::new())
}

pub fn destinations(_shared: &crate::ui::Shared) -> Vec<crate::ui::Destination> {
    Vec::new()
}
