//! One definition of each list, for the console, its export and its command.
//!
//! Start at [`View`]: a list's query, rows and columns. [`packages`] is the shortest whole example. To add a list:
//!
//! 1. Write a file here with a type that implements [`View`], and a [`ListCommand`] that makes one from its arguments.
//! 2. Name the file and its command below. That gives it its help, formats, completions and manual entry, and allows
//!    it for confined accounts.
//! 3. Add a destination that opens `List::of(view)` in `tui/screens/browse/mod.rs`.
//!
//! `nodes` and `failures` have their columns here too, but print them in ways of their own, so their commands are
//! in `cli`.

pub mod command;
pub mod display;
mod history;
mod row_nodes;
mod view;

pub mod drift;
pub mod events;
pub mod facts;
pub mod failures;
pub mod flapping;
pub mod nodes;
pub mod packages;
pub mod patches;
pub mod reports;
pub mod resources;
pub mod rollout;
pub mod slowest;
pub mod timeline;
pub mod warnings;

use self::command::ListCommand;
pub use self::row_nodes::{RowNodes, named_nodes, tested_nodes};
pub use self::view::{Listing, View};

/// In the order of the help.
pub const COMMANDS: &[ListCommand] = &[
    reports::COMMAND,
    events::COMMAND,
    timeline::COMMAND,
    facts::COMMAND,
    resources::COMMAND,
    packages::COMMAND,
    drift::COMMAND,
    flapping::COMMAND,
    rollout::COMMAND,
    patches::COMMAND,
    warnings::COMMAND,
    slowest::COMMAND,
];
