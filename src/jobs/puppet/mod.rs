//! The steps that run, disable and enable Puppet on a node.
//!
//! Start at [`PuppetStep`] in `run.rs`. It turns a [`PuppetRun`] and the settings into Puppet's command line
//! (`options.rs`), sends `run.sh` to the node, reads that script's replies ([`protocol`]) and waits for the report in
//! PuppetDB (`confirm.rs`). `apply/` adds what it takes to ship a control repository with the run, and `compiled/` to
//! send only a catalog that was compiled here. [`SwitchStep`]
//! disables and enables Puppet, and [`StatusStep`] asks how it is.
//! Every script begins with `find.sh`, which finds Puppet and its lock files.

mod apply;
mod compiled;
mod confirm;
mod expected;
mod options;
pub mod protocol;
mod report;
mod request;
mod run;
mod status;
mod switch;

use serde_json::json;

pub use self::compiled::{ApplyBlock, FactsStep, Plugins};
pub use self::confirm::ReportSource;
use self::protocol::{Reply, RunnerReplies};
pub use self::request::{CompiledIn, Manifest, Noop, PuppetRun};
pub use self::run::PuppetStep;
pub use self::status::StatusStep;
pub use self::switch::SwitchStep;
use super::remote::Script;
use crate::problem::{Problem, Result};
use crate::run::{Abort, NodeRun, StepResult};
use crate::transport::RunAs;

const ERROR_KIND: &str = "pupdeck/puppet-error";
const PUPPET_MISSING: &str = "PUPPET_MISSING";

/// Puppet runs as root unless somebody says otherwise.
fn or_root(run_as: RunAs) -> RunAs {
    if run_as == RunAs::Target { RunAs::TargetOr("root".into()) } else { run_as }
}

/// How Puppet is started on a node.
struct PuppetCommand<'a> {
    program: &'a str,
    options: &'a [String],
    run_as: &'a RunAs,
    /// A run sends its whole report back.
    returns_report: bool,
}

impl PuppetCommand<'_> {
    /// A script that finds Puppet and reads its settings, and then runs `body`.
    fn script(&self, name: &str, body: &str, node: &NodeRun) -> Result<Script> {
        let script = Script::new(name, &[include_str!("find.sh"), body].concat(), self.run_as, node);
        let script = script.set("RETURN_REPORT", if self.returns_report { "1" } else { "" });
        script.set("PROGRAM", self.program).set_words("SETTINGS", self.options)
    }
}

/// How one of the scripts ended.
struct ScriptEnd {
    code: i32,
    replies: RunnerReplies,
}

/// Runs a script, with its replies taken out of the node's output.
async fn run_script(script: Script, node: &mut NodeRun) -> Result<ScriptEnd, Abort> {
    run_script_with(RunnerReplies::default(), script, node).await
}

async fn run_script_with(mut replies: RunnerReplies, script: Script, node: &mut NodeRun) -> Result<ScriptEnd, Abort> {
    let progress = node.progress().clone();
    let ended = script.run(node, |stream, bytes, pane| match replies.take(stream, bytes, pane) {
        Some(Reply::Waiting) => progress.phase("waiting for another Puppet run"),
        Some(Reply::Started) => progress.phase("running Puppet"),
        _ => {}
    });
    let ended = ended.await;
    replies.finish(node.pane());
    if let Some(program) = replies.get(Reply::Missing) {
        let message = format!(
            "Puppet is not installed: there is no `{program}` on the PATH, in /opt/puppetlabs/bin or in /usr/bin. \
             Install it, or set `program` under [puppet]."
        );
        return Err(refusal(node, "Puppet is not installed", PUPPET_MISSING, &message).into());
    }
    Ok(ScriptEnd { code: ended?, replies })
}

/// The result of a run that changed nothing, because Puppet never began to apply a catalog.
fn refusal(node: &mut NodeRun, reason: &str, issue_code: &str, message: &str) -> StepResult {
    node.pane().say(message);
    let result = StepResult::failed(reason).with("puppet", "failed");
    result.with_error(ERROR_KIND, issue_code, message, json!({}))
}

/// The result for a node that would compile something other than what the checkout shows.
fn checkout_refusal(node: &mut NodeRun, problem: &Problem) -> StepResult {
    let next_step = problem.next_step.as_deref().unwrap_or_default();
    let message = format!("Nothing was applied: {}. {next_step}", problem.cause);
    refusal(node, "would differ from the checkout", "CHECKOUT_DIFFERS", message.trim_end()).with_output()
}
