//! Gathers a node's facts, and the step of `apply_prep`.

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::{Map, Value};

use super::{Plugins, own_modules};
use crate::config::puppet::PuppetSettings;
use crate::jobs::ExecOptions;
use crate::jobs::puppet::options::{CatalogSource, PuppetOptions};
use crate::jobs::puppet::protocol::Reply;
use crate::jobs::puppet::{PUPPET_MISSING, PuppetCommand, PuppetRun, ScriptEnd, or_root, refusal, run_script};
use crate::problem::Result;
use crate::run::{Abort, NodeRun, Outcome, Step, StepResult, StepSpec};

const ENVIRONMENT: &str = "production";

pub(super) struct Gathered {
    pub facts: Map<String, Value>,
    /// The output of `puppet config print`.
    pub settings: String,
}

impl Gathered {
    pub fn setting(&self, name: &str) -> &str {
        self.settings.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(" = ")).unwrap_or_default()
    }
}

pub(super) async fn gather(
    puppet: &PuppetCommand<'_>,
    plugins: &Plugins,
    node: &mut NodeRun,
) -> Result<Gathered, Abort> {
    node.progress().phase("gathering facts");
    let bundle = plugins.alone().await?;
    let script =
        puppet.script("apply-facts", &[include_str!("modules.sh"), include_str!("facts.sh")].concat(), node)?;
    let mut options = own_modules(script.work_dir(), ENVIRONMENT);
    options.push(format!("--route_file={}/none", script.work_dir()));
    let script = script.set_words("CHECKOUT_SETTINGS", &options)?.set("ENVIRONMENT", ENVIRONMENT);
    let script = script.set("MORE_NAMES", "certname environment node_terminus").send(String::new(), &bundle, node);
    let ScriptEnd { code, replies } = run_script(script, node).await?;
    // A custom fact may print something of its own first.
    let sent = replies.attachment().unwrap_or_default();
    let found = sent.rfind(r#"{"name":"#).into_iter().chain(sent.find(r#"{"name":"#)).find_map(|start| {
        serde_json::from_str::<Value>(sent[start..].trim_end())
            .ok()?
            .get_mut("values")?
            .as_object_mut()
            .map(std::mem::take)
    });
    match found {
        Some(facts) => Ok(Gathered { facts, settings: replies.text(Reply::AgentConfig).into() }),
        None => {
            let message = format!("Puppet gave no facts, and exited with {code}");
            Err(refusal(node, "cannot gather facts", "NO_FACTS", &message).with_output().into())
        }
    }
}

/// Finds Puppet, and gives a plan the node's facts.
pub struct FactsStep {
    plugins: Plugins,
    /// For a node that lacks Puppet.
    install: Option<Result<Arc<dyn Step>>>,
    settings: PuppetSettings,
    exec: ExecOptions,
}

impl FactsStep {
    pub fn new(
        plugins: Plugins,
        install: Option<Result<Arc<dyn Step>>>,
        settings: &PuppetSettings,
        options: ExecOptions,
    ) -> Self {
        let exec = ExecOptions { run_as: or_root(options.run_as.clone()), ..options };
        Self { plugins, install, settings: settings.clone(), exec }
    }
}

#[async_trait]
impl Step for FactsStep {
    fn spec(&self) -> StepSpec {
        self.exec.spec("apply_prep", "")
    }

    async fn run(&self, node: &mut NodeRun) -> Result<StepResult, Abort> {
        let options = PuppetOptions::new(&PuppetRun::default(), CatalogSource::Checkout, &self.settings)?;
        let puppet = PuppetCommand {
            program: &self.settings.program,
            options: &options.words,
            run_as: &self.exec.run_as,
            returns_report: false,
        };
        let is_missing =
            |Abort(result): &Abort| result.value.get("_error").is_some_and(|it| it["issue_code"] == PUPPET_MISSING);
        let gathered = match (gather(&puppet, &self.plugins, node).await, &self.install) {
            (Err(abort), Some(install)) if is_missing(&abort) => {
                let install = install.clone()?;
                node.pane().say(&format!("installing Puppet with the task {}", install.spec().object));
                let installed = install.run(node).await?;
                if installed.ending.outcome != Outcome::Ok {
                    return Ok(installed);
                }
                gather(&puppet, &self.plugins, node).await?
            }
            (Err(abort), None) if is_missing(&abort) => {
                node.pane().say(
                    "To have it installed, set the project's `puppet_library` hook, or `install_task` under [puppet].",
                );
                return Err(abort);
            }
            (gathered, _) => gathered?,
        };
        // Facts may hold secrets, so only the plan sees them.
        let reason = crate::text::count_of(gathered.facts.len(), "fact");
        Ok(StepResult { unredacted: gathered.facts, ..StepResult::ok(reason) })
    }
}
