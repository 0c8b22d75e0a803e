//! The options that a hint may tell the user to change.
//!
//! The code that meets a fault knows which option would cure it, but not what that is called: a flag on the command
//! line, a field in the console. So it puts a [`UserOption`] in its sentence, and the front end supplies the name.

use std::fmt;
use std::sync::OnceLock;

/// A process has one front end, which sets this as it starts.
static NAMES: OnceLock<fn(UserOption) -> String> = OnceLock::new();

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum UserOption {
    AcceptNewHostKeys,
    AllowStaleTargets,
    AllowTargets,
    Cacert,
    Cert,
    Class,
    Config,
    ConnectTimeout,
    Context,
    ControlRepo,
    Demo,
    DryRun,
    Env,
    EnvVar,
    ExpectCount,
    Fact,
    Force,
    Key,
    Modulepath,
    NativeSsh,
    NoGate,
    Pause,
    Plain,
    PrivateKey,
    Project,
    PuppetEnvironment,
    Query,
    ReadOnly,
    Reason,
    Rerun,
    Role,
    RunAs,
    ShowSecrets,
    Since,
    Snapshot,
    SudoPasswordPrompt,
    Targets,
    Tmpdir,
    Token,
    Tty,
    Url,
    User,
    Via,
    Yes,
}

impl UserOption {
    pub fn name_with(names: fn(Self) -> String) {
        NAMES.get_or_init(|| names);
    }
}

impl fmt::Display for UserOption {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match NAMES.get() {
            Some(name_of) => f.write_str(&name_of(*self)),
            None => f.write_str(self.into()),
        }
    }
}
