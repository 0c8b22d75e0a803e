//! Runs: the scheduler, the journal, terminal output, policy and the screens.

mod command_line;
mod console;
mod journal;
mod model;
mod pipeline;
mod plans;
mod policy;
mod rig;
mod scheduler;
mod scripted;
mod terminal_output;
