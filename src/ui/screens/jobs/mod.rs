//! The kinds of job that the run dialog offers besides a command.

pub fn destinations(_shared: &crate::ui::Shared) -> Vec<crate::ui::Destination> {
    Vec::new()
}
