//! A list's command, described without any command-line parser. `cli/lists.rs` makes the subcommand from this.
//!
//! A [`ListCommand`] declares its [`Parameter`]s and picks a view from the [`Arguments`]. The view's [`Answer`] can
//! then be printed in any format.

mod answer;
mod parameter;

pub use answer::{Answer, AnyView, PrintedColumn};
pub use parameter::{Arguments, EARLIER, Extent, FILTER, Form, NODE, ONE_NODE, Parameter, SINCE, Syntax, UNTIL};

use crate::problem::Result;

/// Confined accounts may use every list command with all its parameters, so only [`Form::Snapshots`] may name a file.
pub struct ListCommand {
    pub name: &'static str,
    /// One line for the help.
    pub about: &'static str,
    /// Its own, with operands in their order.
    pub parameters: &'static [Syntax],
    /// The words after the command's name, and what they give.
    pub examples: &'static [(&'static str, &'static str)],
    pub view: fn(&Arguments) -> Result<Box<dyn AnyView>>,
}

impl ListCommand {
    /// Its own parameters, and those that every list takes.
    pub fn all_parameters(&self) -> impl Iterator<Item = &'static Syntax> + use<> {
        const OF_EVERY_LIST: &[Syntax] = &[NODE.syntax, FILTER.syntax];
        self.parameters.iter().chain(OF_EVERY_LIST)
    }
}
