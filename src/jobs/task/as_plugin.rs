//! Runs a task on this machine, for an inventory's plugin.

use std::process::Stdio;
use std::time::Duration;

use serde_json::Value;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use super::packed::{Candidate, Start};
use crate::bolt::bundled;
use crate::bolt::modules::Modules;
use crate::bolt::parameters::ParameterValues;
use crate::bolt::task::{Task, TaskSource};
use crate::policy::Permit;
use crate::problem::{Problem, Result, ResultExt};
use crate::text;

const TIME_LIMIT: Duration = Duration::from_secs(120);
const PUPPETS_RUBY: &str = "/opt/puppetlabs/puppet/bin/ruby";

/// The `value` of its result. Parameters that start with `_` are passed on unchecked.
pub async fn value(_: &Permit, name: &str, given: ParameterValues, modules: &Modules) -> Result<Value> {
    let task = Task::find(name, modules)?;
    let TaskSource::Folder(source) = &task.source else {
        return Err(Problem::usage(format!("the task {name} gives a plugin no value")));
    };
    let (hidden, declared): (ParameterValues, _) = given.into_iter().partition(|(key, _)| key.starts_with('_'));
    let mut values = task.parameters.bind(declared).map_err(|problem| problem.within(name))?;
    values.extend(hidden);
    values.insert("_task".into(), name.into());
    // Bolt takes this machine to have Puppet, as it has Bolt's own Ruby.
    let candidates = Candidate::all_of(&task, source, modules)?;
    let chosen = candidates.into_iter().find(|candidate| candidate.suits(&["puppet-agent".into()]));
    let packed = chosen.ok_or_else(|| Problem::usage(format!("the task {name} cannot run on this machine")))?.packed?;

    let folder = tempfile::tempdir().or_failed("cannot make a temporary folder")?;
    packed.bundle.unpack(&folder.path().join(packed.name())).or_failed(format!("cannot unpack the task {name}"))?;
    let start = packed.start(&folder.path().to_string_lossy(), values);
    tracing::info!(task = name, "running an inventory's plugin");
    let output = tokio::time::timeout(TIME_LIMIT, run(start)).await.map_err(|_| {
        Problem::failed(format!("the task {name} did not end within {}", text::duration(TIME_LIMIT.as_secs())))
    })?;
    let output = output.or_failed(format!("cannot start the task {name}"))?;

    // Its stdout is never quoted, since a plugin's value is often a secret.
    let mut result: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
    let stderr = String::from_utf8_lossy(&output.stderr);
    let complaint = result["_error"]["msg"].as_str().or(stderr.trim().lines().last()).unwrap_or("no message");
    if !output.status.success() || !result["_error"].is_null() {
        return Err(Problem::failed(format!("the task {name} failed: {}", text::fit(complaint, 300))));
    }
    let no_value = || Problem::failed(format!("the task {name} printed no JSON object with the key `value`"));
    result.get_mut("value").map(Value::take).ok_or_else(no_value)
}

async fn run(Start { path, env, input }: Start) -> std::io::Result<std::process::Output> {
    let mut command = Command::new(&path);
    if path.ends_with(".rb") {
        let puppets = || Some(PUPPETS_RUBY.into()).filter(|ruby: &std::path::PathBuf| ruby.is_file());
        command = Command::new(bundled::ruby().or_else(puppets).unwrap_or_else(|| "ruby".into()));
        command.arg(&path);
    }
    command.envs(env).process_group(0).kill_on_drop(true);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let stdin = child.stdin.take();
    let feeding = async move {
        if let Some(mut stdin) = stdin {
            // A task need not read its input.
            let _ = stdin.write_all(input.as_bytes()).await;
        }
    };
    tokio::join!(child.wait_with_output(), feeding).0
}
