//! The steps that run a task: a module's, in [`TaskStep`], or one of pupdeck's own.
//!
//! `step.rs` ships and starts what `packed.rs` has frozen, and `result.rs` reads its output as Bolt does. [`Builtin::step`] makes
//! the steps of `pupdeck::wait` and `pupdeck::puppet_run`.

pub mod as_plugin;
mod packed;
mod result;
mod step;
mod wait;

use std::sync::Arc;

pub use self::step::TaskStep;
use self::wait::WaitStep;
use super::ExecOptions;
use super::puppet::{Noop, PuppetRun, PuppetStep, ReportSource};
use crate::bolt::parameters::ParameterValues;
use crate::bolt::task::Builtin;
use crate::config::puppet::PuppetSettings;
use crate::problem::{Problem, Result, ResultExt};
use crate::run::Step;

impl Builtin {
    /// `values` have been bound to the task's parameters.
    pub fn step(
        self,
        values: ParameterValues,
        noop: bool,
        options: ExecOptions,
        settings: &PuppetSettings,
        reports: &ReportSource,
    ) -> Result<Arc<dyn Step>> {
        Ok(match self {
            Self::Wait => Arc::new(WaitStep::new(serde_json::from_value(values.into()).or_usage(self)?, options)),
            Self::PuppetRun => {
                let mut run = puppet_run(values).map_err(|problem| problem.within(self))?;
                // A job that is run as a noop changes nothing, whatever its parameters say.
                if noop {
                    run.noop = Noop::On;
                }
                run.manifest = run.manifest.or_else(|| settings.manifest.clone());
                Arc::new(PuppetStep::new(run, settings, reports.clone(), options.run_as)?)
            }
        })
    }
}

/// `noop = false` is the default, so it only leaves noop as configured. `no_noop = true` turns it off.
fn puppet_run(mut values: ParameterValues) -> Result<PuppetRun> {
    let no_noop = values.remove("no_noop").is_some_and(|value| value == true);
    let run: PuppetRun = serde_json::from_value(values.into()).or_usage("its parameters")?;
    match (no_noop, run.noop) {
        (false, _) => Ok(run),
        (true, Noop::On) => Err(Problem::usage("`noop` and `no_noop` are both true").next("Leave one of them out.")),
        (true, _) => Ok(PuppetRun { noop: Noop::Off, ..run }),
    }
}
