//! The kinds of job that the run dialog offers besides a command.

pub fn destinations(_shared: &crate::ui::Shared) -> Vec<crate::ui::Destination> {
    Vec::new()
}

pub fn choose(selection: crate::session::targets::Selection) -> crate::ui::BoxedScreen {
    super::runs::command(selection)
}
