//! Runs: the scheduler, the journal, terminal output, policy and the screens.

mod command_line;
mod console;
mod journal;
mod policy;
mod scheduler;
mod scripted;
mod terminal_output;
