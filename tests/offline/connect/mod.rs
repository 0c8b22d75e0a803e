//! Finding and reaching PuppetDB, the command line's frame, and rules that the whole tree keeps.

mod command_line;
mod discovery;
mod examples;
mod fake;
mod faults;
mod layers;
mod log;
