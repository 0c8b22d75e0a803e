//! The steps that run, disable and enable Puppet on a node.

mod confirm;
pub mod protocol;
mod repo;
mod run;
mod switch;

use serde_json::json;

pub use self::confirm::ReportSource;
use self::protocol::RunnerReplies;
pub use self::repo::PackedRepo;
pub use self::run::{Noop, PuppetRun, PuppetStep};
pub use self::switch::SwitchStep;
use super::remote::Script;
use crate::config::puppet::PuppetSettings;
use crate::problem::Result;
use crate::run::{Abort, NodeRun, StepResult};
use crate::transport::RunAs;

/// Puppet runs as root unless somebody says otherwise.
fn or_root(run_as: RunAs) -> RunAs {
    if run_as == RunAs::Target { RunAs::TargetOr("root".into()) } else { run_as }
}

/// A script that first finds Puppet and reads its settings. `options` follow those of the `[puppet]` settings.
fn script(
    name: &str,
    body: &str,
    settings: &PuppetSettings,
    options: &[String],
    run_as: &RunAs,
    node: &NodeRun,
) -> Result<Script> {
    let script = Script::new(name, &[include_str!("find.sh"), body].concat(), run_as, node);
    script.set("PROGRAM", &settings.program).set_words("SETTINGS", &[&settings.options(), options].concat())
}

async fn converse(script: Script, node: &mut NodeRun) -> Result<(i32, RunnerReplies), Abort> {
    let mut replies = RunnerReplies::default();
    let progress = node.progress().clone();
    let ended = script.run(node, |stream, bytes, pane| match replies.take(stream, bytes, pane) {
        Some("waiting") => progress.phase("waiting for another Puppet run"),
        Some("started") => progress.phase("running Puppet"),
        _ => {}
    });
    let ended = ended.await;
    replies.end_line(node.pane());
    if let Some(program) = replies.get("missing") {
        let message = format!(
            "Puppet is not installed: there is no `{program}` on the PATH, in /opt/puppetlabs/bin or in /usr/bin. \
             Install it, or set `program` under [puppet]."
        );
        return Err(refusal(node, "Puppet is not installed", "PUPPET_MISSING", &message).into());
    }
    Ok((ended?, replies))
}

/// The result of a run that Puppet never began.
fn refusal(node: &mut NodeRun, reason: &str, issue_code: &str, message: &str) -> StepResult {
    node.pane().say(message);
    let result = StepResult::failed(reason).with("puppet", "failed");
    result.with_error("pupdeck/puppet-error", issue_code, message, json!({}))
}
