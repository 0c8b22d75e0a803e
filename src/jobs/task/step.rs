//! Runs a module's task on a node.

use std::path::Path;

use async_trait::async_trait;
use serde_json::json;

use super::packed::{Candidate, Packed, Start};
use super::result;
use crate::bolt::modules::Modules;
use crate::bolt::parameters::ParameterValues;
use crate::bolt::task::{StandIn, Task};
use crate::jobs::ExecOptions;
use crate::jobs::remote::{self, Script};
use crate::jobs::script::program_words;
use crate::problem::{Problem, Result};
use crate::run::{Abort, NodeRun, Step, StepResult, StepSpec};
use crate::text;
use crate::transport::{Exec, Failure, FailureKind, Login, Stream};

/// Output is held until it can be redacted, so it has a limit.
const MOST_OUTPUT_BYTES: usize = 16 << 20;

pub struct TaskStep {
    name: String,
    implementations: Vec<Candidate>,
    values: ParameterValues,
    options: ExecOptions,
}

impl TaskStep {
    /// `values` have been bound to the task's parameters, and `folder` is where the task was found.
    pub fn new(
        task: &Task,
        folder: &Path,
        mut values: ParameterValues,
        noop: bool,
        options: ExecOptions,
        modules: &Modules,
    ) -> Result<Self> {
        let implementations = Candidate::all_of(task, folder, modules)?;
        if noop {
            values.insert("_noop".into(), true.into());
        }
        values.insert("_task".into(), task.name.as_str().into());
        Ok(Self { name: task.name.clone(), implementations, values, options })
    }

    pub fn of_stand_in(stand_in: StandIn, values: ParameterValues, options: ExecOptions) -> Result<Self> {
        Ok(Self {
            name: stand_in.to_string(),
            implementations: vec![Candidate::of_stand_in(stand_in)?],
            values,
            options,
        })
    }

    fn implementation_for(&self, login: &Login) -> Option<&Result<Packed>> {
        let features = login.features.as_deref().unwrap_or_default();
        self.implementations.iter().find(|candidate| candidate.suits(features)).map(|candidate| &candidate.packed)
    }

    fn choose(&self, node: &NodeRun) -> Result<&Packed, Abort> {
        let Some(packed) = self.implementation_for(&node.target().login) else {
            let needs: Vec<String> = self.implementations.iter().map(|it| it.requirements.join(" and ")).collect();
            let message = format!(
                "{} needs the feature {}: add it to the target's `features` in the inventory",
                self.name,
                needs.join(" or ")
            );
            let failed = StepResult::failed(&message);
            return Err(failed.with_error("bolt/no-implementation", "NO_IMPLEMENTATION", &message, json!({})).into());
        };
        Ok(packed.as_ref().map_err(Clone::clone)?)
    }

    fn script(&self, packed: &Packed, node: &NodeRun) -> Result<Script> {
        let script = Script::new("task", remote::PROGRAM, &self.options.run_as, node);
        let Start { path, env, input } = packed.start(script.work_dir(), self.values.clone());
        // A terminal would mix stderr into the result.
        let hides_stderr = node.target().login.tty == Some(true);
        let script = script.env(env).set("NAME", packed.name()).set("HIDE_STDERR", if hides_stderr { "1" } else { "" });
        Ok(script.set_words("WORDS", &program_words(node, path))?.send(
            input
                + "
",
            &packed.bundle,
            node,
        ))
    }
}

#[async_trait]
impl Step for TaskStep {
    fn spec(&self) -> StepSpec {
        let digests: Vec<&str> =
            self.implementations.iter().flat_map(|it| &it.packed).map(|packed| packed.bundle.digest()).collect();
        StepSpec { recipe: json!({"sha256": digests}), ..self.options.spec("task", &self.name) }
    }

    /// A node that no implementation suits fails by itself, as in Bolt.
    fn check(&self, login: &Login) -> Result<(), Failure> {
        match self.implementation_for(login) {
            Some(Ok(packed)) => {
                Exec { env: packed.start("", self.values.clone()).env, ..Exec::new(remote::PROGRAM) }.check(login)
            }
            Some(Err(Problem { cause, next_step, .. })) => {
                Err(Failure { cure: next_step.clone(), ..Failure::new(FailureKind::CommandError, cause) })
            }
            None => Ok(()),
        }
    }

    async fn run(&self, node: &mut NodeRun) -> Result<StepResult, Abort> {
        let script = self.script(self.choose(node)?, node)?;
        let mut stdout = Vec::new();
        let mut stderr = Vec::new();
        let mut size = 0_usize;
        let ended = script.run(node, |stream, bytes, _| {
            size = size.saturating_add(bytes.len());
            if size <= MOST_OUTPUT_BYTES {
                (if stream == Stream::Stdout { &mut stdout } else { &mut stderr }).extend_from_slice(bytes);
            }
        });
        let ended = ended.await;
        if size > MOST_OUTPUT_BYTES {
            let limit = text::bytes(MOST_OUTPUT_BYTES as u64);
            return ended
                .map(|code| StepResult::failed(format!("exit {code}, with more output than the limit of {limit}")));
        }
        let redacted = result::read(*ended.as_ref().unwrap_or(&0), &stdout, &stderr, &self.options.secrets);
        for (stream, text) in [(Stream::Stderr, redacted.stderr), (Stream::Stdout, redacted.stdout)] {
            if !text.is_empty() {
                node.pane().write(stream, text.as_bytes());
            }
        }
        ended.map(|_| redacted.result)
    }
}
