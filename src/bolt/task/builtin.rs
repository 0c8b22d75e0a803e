//! The tasks that pupdeck carries out itself.

use std::sync::Arc;

use strum::VariantArray;

use super::wait::WaitStep;
use crate::bolt::parameters::Values;
use crate::bolt::puppet::{PuppetRun, PuppetStep, Reports};
use crate::bolt::script::Manner;
use crate::config::puppet::PuppetSettings;
use crate::problem::{Doing, Result};
use crate::run::Step;

#[derive(Clone, Copy, Debug, strum::Display, strum::EnumString, strum::VariantArray)]
pub enum Builtin {
    #[strum(serialize = "pupdeck::puppet_run")]
    PuppetRun,
    #[strum(serialize = "pupdeck::wait")]
    Wait,
}

impl Builtin {
    pub(super) fn names() -> impl Iterator<Item = String> {
        Self::VARIANTS.iter().map(Self::to_string)
    }

    pub(super) fn metadata(self) -> &'static str {
        match self {
            Self::PuppetRun => include_str!("puppet_run.json"),
            Self::Wait => include_str!("wait.json"),
        }
    }

    /// `values` have been bound to the task's parameters.
    pub fn step(
        self,
        values: Values,
        noop: bool,
        manner: Manner,
        settings: &PuppetSettings,
        reports: &Reports,
    ) -> Result<Arc<dyn Step>> {
        Ok(match self {
            Self::Wait => Arc::new(WaitStep::new(serde_json::from_value(values.into()).or_usage(self)?, manner)),
            Self::PuppetRun => {
                let mut run: PuppetRun = serde_json::from_value(values.into()).or_usage(self)?;
                run.noop |= noop;
                run.manifest = run.manifest.or_else(|| settings.manifest.clone());
                Arc::new(PuppetStep::new(run, settings, reports.clone(), manner.run_as)?)
            }
        })
    }
}
