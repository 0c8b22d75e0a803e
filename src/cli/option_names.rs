//! What the lower layers' hints call each option.

use crate::problem::UserOption;

pub fn flag(option: UserOption) -> &'static str {
    match option {
        UserOption::Context => "--context",
        UserOption::DryRun => "--dry-run",
        UserOption::EnvVar => "--env-var",
        UserOption::ExpectCount => "--expect-count",
        UserOption::Modulepath => "--modulepath",
        UserOption::NoGate => "--no-gate",
        UserOption::Pause => "--pause",
        UserOption::Project => "--project",
        UserOption::Query => "--query",
        UserOption::Reason => "--reason",
        UserOption::Rerun => "--rerun",
        UserOption::Role => "--role",
        UserOption::Targets => "--targets",
        UserOption::Url => "--url",
        UserOption::Yes => "--yes",
    }
}

/// What the console cannot change is still given as a flag when starting it.
pub fn in_console(option: UserOption) -> &'static str {
    match option {
        UserOption::Reason => "the Reason field",
        other => flag(other),
    }
}
