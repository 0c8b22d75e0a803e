//! The user, variables and secrets that a step runs with.

use crate::bolt::parameters::ParameterValues;
use crate::bolt::secrets::Secrets;
use crate::model::value_text;
use crate::problem::Result;
use crate::run::{Abort, NodeRun, Pane, StepResult, StepSpec};
use crate::transport::{RunAs, Stream};

#[derive(Clone, Debug, Default)]
pub struct ExecOptions {
    pub run_as: RunAs,
    pub env: Vec<(String, String)>,
    /// What to keep out of its output.
    pub secrets: Secrets,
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
}

impl<'a> Redactor<'a> {
    pub fn new(secrets: &'a Secrets) -> Self {
        Self { secrets, pending: [(Stream::Stdout, Vec::new()), (Stream::Stderr, Vec::new())] }
    }

    pub fn take(&mut self, stream: Stream, bytes: &[u8], pane: &mut Pane) {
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
        ended.map(|code| StepResult::of_exit_code(code.into())).map_err(Abort::with_output_so_far)
    }
}
