//! One of the `[actions.NAME]` settings: a team's usual command or plan.

use indexmap::IndexMap;
use serde::Deserialize;

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Written")]
pub struct NamedAction {
    pub key: Option<String>,
    pub description: Option<String>,
    pub job: ActionJob,
}

/// Parameters as they would be typed after `NAME=`.
pub type Presets = IndexMap<String, String>;

#[derive(Clone, Debug)]
pub enum ActionJob {
    Command { command: String, run_as: Option<String> },
    Task { name: String, parameters: Presets },
    Plan { name: String, parameters: Presets },
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    key: Option<String>,
    description: Option<String>,
    command: Option<String>,
    run_as: Option<String>,
    task: Option<String>,
    plan: Option<String>,
    #[serde(default)]
    parameters: toml::Table,
}

impl TryFrom<Written> for NamedAction {
    type Error = String;

    fn try_from(
        Written { key, description, command, run_as, task, plan, parameters }: Written,
    ) -> Result<Self, String> {
        // crokey also reads `a-b`, as two keys held at once.
        let is_key =
            |key: &str| key.chars().count() == 1 || crokey::parse(key).is_ok_and(|key| key.is_ansi_compatible());
        if let Some(key) = key.as_ref().filter(|key| !is_key(key)) {
            return Err(format!("`{key}` is not a key; write one character, or a name such as \"f5\" or \"alt-d\""));
        }
        let typed = |(name, value): (String, toml::Value)| match value {
            toml::Value::String(text) => Ok((name, text)),
            other => serde_json::to_string(&other).map(|json| (name, json)).map_err(|error| error.to_string()),
        };
        let parameters = parameters.into_iter().map(typed).collect::<Result<Presets, _>>()?;
        let job = match (command.filter(|command| !command.trim().is_empty()), task, plan) {
            (Some(_), None, None) if !parameters.is_empty() => return Err("a command takes no `parameters`".into()),
            (Some(command), None, None) => ActionJob::Command { command, run_as },
            (None, ..) if run_as.is_some() => return Err("`run_as` is only for a command".into()),
            (None, Some(name), None) => ActionJob::Task { name, parameters },
            (None, None, Some(name)) => ActionJob::Plan { name, parameters },
            _ => return Err("an action needs exactly one of `command`, `task` and `plan`".into()),
        };
        Ok(Self { key, description, job })
    }
}

impl NamedAction {
    pub fn help(&self) -> String {
        self.description.clone().unwrap_or_else(|| match &self.job {
            ActionJob::Command { command, .. } => command.clone(),
            ActionJob::Task { name, .. } => format!("task {name}"),
            ActionJob::Plan { name, .. } => format!("plan {name}"),
        })
    }
}
