//! Runs: the scheduler, the journal, terminal output, policy and the screens.

mod carrying_forward;
mod command_line;
mod console;
mod evidence;
mod journal;
mod model;
mod pipeline;
mod plans;
mod policy;
mod rig;
mod rollout;
mod scheduler;
mod scripted;
mod terminal_output;
