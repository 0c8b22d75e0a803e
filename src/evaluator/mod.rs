//! Puppet's own evaluator, as a child process. It evaluates plans and compiles catalogs; it never reaches a node.
//!
//! Start at [`Launcher`], which finds a Ruby that has Puppet and starts the program in `ruby/` as an [`Evaluator`].
//! Each side calls the other over a pipe, and a [`Host`] answers the evaluator's calls. [`Compiler`] keeps a few warm
//! for the catalogs of an [`Environment`].

mod compiler;
mod environment;
mod error;
mod launcher;
mod process;

pub use self::compiler::{Compiled, Compiler, NodeInput};
pub use self::environment::{Environment, installed_modules};
pub use self::error::PuppetFault;
pub use self::launcher::Launcher;
pub use self::process::{Evaluator, Host, LogLine};
