//! What a node's status does not say.

use serde::Serialize;

/// Worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, strum::Display, strum::IntoStaticStr)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Flag {
    FailedSilent,
    NoopFailed,
    Cached,
    Errors,
    Silent,
    Never,
}

impl Flag {
    pub fn meaning(self) -> &'static str {
        match self {
            Self::FailedSilent => "failed, then stopped reporting",
            Self::NoopFailed => "failed in a noop run",
            Self::Cached => "fell back to a cached catalog",
            Self::Errors => "logged an error in a run that did not fail",
            Self::Silent => "stopped reporting",
            Self::Never => "never reported",
        }
    }
}
