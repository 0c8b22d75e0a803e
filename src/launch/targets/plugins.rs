//! What an inventory's plugins ask of the session. Those that start a program need a permit.

use std::collections::HashMap;
use std::io::ErrorKind;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use async_trait::async_trait;
use serde_json::{Map, Value};
use tokio::process::Command;

use super::fleet::SessionFleet;
use crate::bolt::inventory::PluginHost;
use crate::bolt::task::Task;
use crate::jobs::task::as_plugin;
use crate::launch::local_paths;
use crate::problem::{Problem, Result};
use crate::session::Session;
use crate::text;

const PULL_TIME_LIMIT: Duration = Duration::from_secs(120);

pub struct SessionPlugins<'a>(pub &'a Session);

#[async_trait]
impl PluginHost for SessionPlugins<'_> {
    async fn certnames(&self, query: &str) -> Result<Vec<String>> {
        SessionFleet(self.0).certnames(query).await
    }

    async fn fact(&self, query: &str, path: &[&str]) -> Result<HashMap<String, Value>> {
        SessionFleet(self.0).fact(query, path).await
    }

    async fn task_value(&self, name: &str, parameters: Map<String, Value>) -> Result<Value> {
        as_plugin::value(&self.0.policy().permit()?, name, parameters, &local_paths(self.0)?.modules).await
    }

    fn has_task(&self, name: &str) -> bool {
        local_paths(self.0).is_ok_and(|paths| Task::find(name, &paths.modules).is_ok())
    }

    async fn pull_state(&self, folder: &Path) -> Result<String> {
        self.0.policy().permit()?;
        let failed = |why: &str| Problem::failed(format!("cannot pull the state of {}: {why}", folder.display()));
        if !folder.is_dir() {
            return Err(failed("there is no such folder"));
        }
        for program in ["terraform", "tofu"] {
            let mut pull = Command::new(program);
            pull.args(["state", "pull"]).current_dir(folder);
            pull.stdin(Stdio::null()).process_group(0).kill_on_drop(true);
            return match tokio::time::timeout(PULL_TIME_LIMIT, pull.output()).await {
                Ok(Ok(output)) if output.status.success() => Ok(String::from_utf8_lossy(&output.stdout).into()),
                Ok(Ok(output)) => Err(failed(&text::fit(String::from_utf8_lossy(&output.stderr).trim(), 300))),
                Ok(Err(error)) if error.kind() == ErrorKind::NotFound => continue,
                Ok(Err(error)) => Err(failed(&error.to_string())),
                Err(_) => Err(failed("it did not finish")),
            };
        }
        Err(failed("neither terraform nor tofu is installed"))
    }

    async fn prompt(&self, message: &str) -> Result<String> {
        self.0.ask_once(message).await.map(|answer| answer.expose().into()).ok_or_else(|| {
            Problem::usage(format!("the prompt {message:?} was not answered"))
                .next("Use a terminal, or the env_var plugin.")
        })
    }
}
