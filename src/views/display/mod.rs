//! What lists are made of, in terms that a terminal, a pipe and a file can all use.
//!
//! Start at [`Column`], which turns a row into a [`Cell`]. Nothing here draws: a [`Tone`] names a meaning, and the
//! console's theme gives it a colour.

mod cell;
mod clock;
mod column;
mod rich;
mod summaries;
mod tone;

pub use cell::Cell;
pub use clock::Clock;
pub use column::{Column, ColumnWidth, Printed, export};
pub use rich::Rich;
pub use summaries::{LONGEST_INLINE, change, folded, short_place};
pub use tone::Tone;
