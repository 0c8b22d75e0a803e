//! The options that a hint may tell the user to change.
//!
//! The code that meets a fault knows which option would cure it, but not what that is called: a flag on the command
//! line, a field in the console. So it puts a [`UserOption`] in its sentence, and the front end supplies the name.

use std::fmt;
use std::sync::OnceLock;

/// A process has one front end, which sets this as it starts.
static NAMES: OnceLock<fn(UserOption) -> &'static str> = OnceLock::new();

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum UserOption {
    Context,
    DryRun,
    EnvVar,
    ExpectCount,
    Modulepath,
    NoGate,
    Pause,
    Project,
    Query,
    Reason,
    Rerun,
    Role,
    Targets,
    Url,
    Yes,
}

impl UserOption {
    pub fn name_with(names: fn(Self) -> &'static str) {
        NAMES.get_or_init(|| names);
    }
}

impl fmt::Display for UserOption {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(NAMES.get().map_or(self.into(), |name_of| name_of(*self)))
    }
}
