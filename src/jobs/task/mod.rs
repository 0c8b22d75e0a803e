//! The steps that run a task: a module's, in [`TaskStep`], or one of pupdeck's own.

mod result;
mod step;
mod wait;

use std::sync::Arc;

pub use self::step::TaskStep;
use self::wait::WaitStep;
use super::puppet::{Noop, PuppetRun, PuppetStep, ReportSource};
use super::script::ExecOptions;
use crate::bolt::parameters::ParameterValues;
use crate::bolt::task::Builtin;
use crate::config::puppet::PuppetSettings;
use crate::problem::{Result, ResultExt};
use crate::run::Step;

impl Builtin {
    /// `values` have been bound to the task's parameters.
    pub fn step(
        self,
        values: ParameterValues,
        noop: bool,
        manner: ExecOptions,
        settings: &PuppetSettings,
        reports: &ReportSource,
    ) -> Result<Arc<dyn Step>> {
        Ok(match self {
            Self::Wait => Arc::new(WaitStep::new(serde_json::from_value(values.into()).or_usage(self)?, manner)),
            Self::PuppetRun => {
                let mut run: PuppetRun = serde_json::from_value(values.into()).or_usage(self)?;
                if noop {
                    run.noop = Noop::On;
                }
                run.manifest = run.manifest.or_else(|| settings.manifest.clone());
                Arc::new(PuppetStep::new(run, settings, reports.clone(), manner.run_as)?)
            }
        })
    }
}
