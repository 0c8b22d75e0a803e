//! The user, variables and secrets that a step runs with.

use crate::bolt::parameters::ParameterValues;
use crate::bolt::secrets::Secrets;
use crate::model::value_text;
use crate::problem::Result;
use crate::run::{Abort, NodeRun, Pane, StepResult, StepSpec};
use crate::text;
use crate::transport::{RunAs, Stream};

const MOST_KEPT_BYTES: usize = 16 << 20;

#[derive(Clone, Debug, Default)]
pub struct ExecOptions {
    pub run_as: RunAs,
    pub env: Vec<(String, String)>,
    /// What to keep out of its output.
    pub secrets: Secrets,
    /// A plan reads the step's output.
    pub is_read_by_plan: bool,
}

impl ExecOptions {
    #[must_use]
    pub fn with_env(self, variables: &ParameterValues) -> Self {
        let env = variables.iter().map(|(name, value)| (name.clone(), value_text(value).into())).collect();
        Self { env, ..self }
    }

    pub fn spec(&self, action: &str, object: impl Into<String>) -> StepSpec {
        StepSpec { run_as: self.run_as.user(&Default::default()).map(Into::into), ..StepSpec::new(action, object) }
    }
}

/// Passes output on to the pane as it comes, without the secrets.
pub struct Redactor<'a> {
    secrets: &'a Secrets,
    pending: [(Stream, Vec<u8>); 2],
    /// For a plan: stdout, stderr and both, as they came.
    kept: Option<[Vec<u8>; 3]>,
}

impl<'a> Redactor<'a> {
    pub fn new(ExecOptions { secrets, is_read_by_plan, .. }: &'a ExecOptions) -> Self {
        let pending = [(Stream::Stdout, Vec::new()), (Stream::Stderr, Vec::new())];
        Self { secrets, pending, kept: is_read_by_plan.then(Default::default) }
    }

    pub fn take(&mut self, stream: Stream, bytes: &[u8], pane: &mut Pane) {
        if let Some([stdout, stderr, merged]) =
            self.kept.as_mut().filter(|[.., merged]| merged.len() <= MOST_KEPT_BYTES)
        {
            (if stream == Stream::Stdout { stdout } else { stderr }).extend_from_slice(bytes);
            merged.extend_from_slice(bytes);
        }
        if self.secrets.is_empty() {
            return pane.write(stream, bytes);
        }
        let (_, pending) = &mut self.pending[usize::from(stream == Stream::Stderr)];
        pending.extend_from_slice(bytes);
        pane.write(stream, &self.secrets.redact_from(pending, false));
    }

    pub fn finish(self, ended: Result<i32, Abort>, node: &mut NodeRun) -> Result<StepResult, Abort> {
        for (stream, mut pending) in self.pending.into_iter().filter(|(_, pending)| !pending.is_empty()) {
            node.pane().write(stream, &self.secrets.redact_from(&mut pending, true));
        }
        let code = ended.map_err(Abort::with_output_so_far)?;
        let mut result = StepResult::of_exit_code(code.into());
        if self.kept.as_ref().is_some_and(|[.., merged]| merged.len() > MOST_KEPT_BYTES) {
            let limit = text::bytes(MOST_KEPT_BYTES as u64);
            return Ok(StepResult::failed(format!("exit {code}, with more output than a plan's limit of {limit}"))
                .with_output());
        }
        let streams = ["stdout", "stderr", "merged_output"].into_iter().zip(self.kept.into_iter().flatten());
        result.unredacted.extend(streams.map(|(name, bytes)| (name.into(), String::from_utf8_lossy(&bytes).into())));
        Ok(result)
    }
}
