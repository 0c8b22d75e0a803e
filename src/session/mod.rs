//! Everything that a command or a screen works with, wired together for one context.

pub mod launch;
pub mod targets;
