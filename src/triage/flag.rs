//! What a node's status does not say.

use serde::Serialize;

use crate::model::{CacheUse, DisabledNodes, Node, ReportStatus, Status};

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
    Disabled,
}

impl Flag {
    /// Worst first. `has_errors` is about the log of the node's latest run.
    pub fn of(node: &Node, status: Status, has_errors: bool, disabled: &DisabledNodes) -> Vec<Self> {
        let disabled = disabled.of(&node.certname, node.report_timestamp).is_some();
        if node.report_timestamp.is_none() {
            return [Self::Never].into_iter().chain(disabled.then_some(Self::Disabled)).collect();
        }
        let signs = FlagInputs {
            failed: node.latest_report_status == Some(ReportStatus::Failed),
            noop: node.latest_report_noop == Some(true),
            cached: node.cached_catalog_status == Some(CacheUse::OnFailure),
            has_faults: has_errors,
            silent: status == Status::Unreported,
            disabled,
        };
        signs.flags()
    }

    pub fn meaning(self) -> &'static str {
        match self {
            Self::FailedSilent => "failed, then stopped reporting",
            Self::NoopFailed => "failed in a noop run",
            Self::Cached => "fell back to a cached catalog",
            Self::Errors => "logged an error in a run that did not fail",
            Self::Silent => "stopped reporting",
            Self::Never => "never reported",
            Self::Disabled => "had Puppet disabled",
        }
    }
}

pub(super) struct FlagInputs {
    pub failed: bool,
    pub noop: bool,
    pub cached: bool,
    pub has_faults: bool,
    pub silent: bool,
    pub disabled: bool,
}

impl FlagInputs {
    pub fn flags(self) -> Vec<Flag> {
        let Self { failed, noop, cached, has_faults, silent, disabled } = self;
        let tests = [
            (Flag::FailedSilent, failed && silent),
            (Flag::NoopFailed, failed && noop),
            (Flag::Cached, cached),
            (Flag::Errors, has_faults && !failed && !cached),
            (Flag::Silent, silent && !failed),
            (Flag::Disabled, disabled),
        ];
        tests.into_iter().filter_map(|(flag, holds)| holds.then_some(flag)).collect()
    }
}
