//! The parts that screens are made of. Each takes the actions and input that concern it, and says whether it did.
//!
//! Start at [`List`], which is a whole page. `table/` is the part of it that other screens embed, and [`Form`] takes a
//! dialog's input.

mod field;
mod form;
mod list;
mod search;
mod table;
mod text_view;
mod tiles;
mod tree;

pub use field::TextField;
pub use form::{ChoiceInput, Form, RowId, SwitchInput, TextInput};
pub use list::{List, table_of};
pub use search::SearchBox;
pub use table::TableView;
pub use text_view::TextView;
pub use tiles::status_tiles;
pub use tree::Tree;

use super::Action;
pub use crate::views::display::{Cell, Column};

/// Where a movement takes a position within `0..count`, or `None` for other actions.
pub fn moved(action: Action, position: usize, count: usize, page: usize) -> Option<usize> {
    let position = match action {
        Action::Up => position.saturating_sub(1),
        Action::Down => position + 1,
        Action::PageUp => position.saturating_sub(page.max(1)),
        Action::PageDown => position + page.max(1),
        Action::Top => 0,
        Action::Bottom => usize::MAX,
        _ => return None,
    };
    Some(position.min(count.saturating_sub(1)))
}
