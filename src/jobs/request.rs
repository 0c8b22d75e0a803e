//! What a user asks for, as the journal records it.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::puppet::PuppetRun;
use crate::bolt::parameters::ParameterValues;
use crate::model::value_text;
use crate::problem::{Problem, Result};
use crate::text;

const LONGEST_TITLE_VALUE: usize = 200;

/// The journal records this, without its secrets, to rebuild the job's steps from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum JobRequest {
    Puppet(PuppetRun),
    Apply {
        repo: PathBuf,
        run: PuppetRun,
    },
    Disable {
        message: String,
    },
    Enable,
    Script {
        path: String,
        arguments: Vec<String>,
        env: ParameterValues,
    },
    Upload {
        source: String,
        destination: String,
    },
    Download {
        source: String,
        destination: PathBuf,
    },
    Task {
        name: String,
        parameters: ParameterValues,
        noop: bool,
    },
    /// With `has_selection`, the run's own targets fill the plan's `targets` parameter.
    Plan {
        name: String,
        parameters: ParameterValues,
        has_selection: bool,
    },
}

impl JobRequest {
    /// The message names `user`, so that whoever finds Puppet disabled knows whom to ask.
    pub fn disable(reason: &str, user: &str) -> Result<Self> {
        if reason.trim().is_empty() {
            return Err(
                Problem::usage("disabling Puppet needs a reason").next("Give one: pupdeck puppet disable 'INC-123'")
            );
        }
        Ok(Self::Disable { message: format!("{} (by {user})", reason.trim()) })
    }

    /// The values that may hold secrets.
    pub fn values_mut(&mut self) -> Option<&mut ParameterValues> {
        match self {
            Self::Script { env: values, .. }
            | Self::Task { parameters: values, .. }
            | Self::Plan { parameters: values, .. } => Some(values),
            _ => None,
        }
    }

    /// As it would be typed. Anybody may read it, so the secrets must have been taken out.
    pub fn title(&self) -> String {
        let quoted = |word: &str| {
            if word.contains(char::is_whitespace) || word.is_empty() { format!("'{word}'") } else { word.into() }
        };
        let pairs = |values: &ParameterValues| -> String {
            values
                .iter()
                .map(|(name, value)| format!(" {name}={}", quoted(&text::fit(&value_text(value), LONGEST_TITLE_VALUE))))
                .collect()
        };
        match self {
            Self::Puppet(run) => format!("puppet run{}", run.as_flags()),
            Self::Apply { repo, run } => format!("apply --control-repo {}{}", repo.display(), run.as_flags()),
            Self::Disable { message } => format!("puppet disable {}", quoted(message)),
            Self::Enable => "puppet enable".into(),
            Self::Script { path, arguments, .. } => {
                arguments.iter().fold(format!("script run {path}"), |title, word| format!("{title} {}", quoted(word)))
            }
            Self::Upload { source, destination } => format!("file upload {source} {destination}"),
            Self::Download { source, destination } => format!("file download {source} {}", destination.display()),
            Self::Task { name, parameters, noop } => {
                format!("task run {name}{}{}", pairs(parameters), if *noop { " --noop" } else { "" })
            }
            Self::Plan { name, parameters, .. } => format!("plan run {name}{}", pairs(parameters)),
        }
    }
}
