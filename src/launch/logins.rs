//! How a run's targets would be logged in to, in words.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::summary::{SummaryLine, Topic};
use crate::problem::Result;
use crate::run::StepSpec;
use crate::session::Session;
use crate::text;
use crate::transport::{Failure, HostKeyCheck, Login, Preview, Target};

/// One for each target, or why OpenSSH could not be asked at all, as in a read-only dry run.
pub type Previews = Result<Vec<Result<Preview, Failure>>>;

/// It asks OpenSSH, so it can be slow. The run reuses the answers.
pub async fn preview(session: &Session, targets: &[Target]) -> Previews {
    let permit = session.policy().permit()?;
    Ok(session.transport().await?.preview(&permit, targets).await)
}

/// One line for each different way of logging in, the commonest first, then any warnings.
pub fn describe(targets: &[Target], steps: &[StepSpec], previews: &Previews) -> Vec<SummaryLine> {
    let previews = match previews {
        Ok(previews) => previews,
        Err(problem) => return vec![SummaryLine::new(Topic::Login, format!("not looked up: {}", problem.cause))],
    };
    let mut counts = BTreeMap::<_, usize>::new();
    for (target, preview) in targets.iter().zip(previews) {
        let step_user = steps.iter().filter(|step| step.is_for(&target.name)).find_map(|step| step.run_as.as_deref());
        let line = match preview {
            Ok(preview) => describe_login(preview, &target.login, step_user),
            Err(failure) => (failure.to_string(), true),
        };
        *counts.entry(line).or_default() += 1;
    }
    let mut counts: Vec<_> = counts.into_iter().collect();
    counts.sort_by_key(|(_, count)| Reverse(*count));

    let is_uniform = counts.len() == 1;
    let mut lines = Vec::new();
    for ((line, is_risky), count) in counts {
        let text = if is_uniform { line } else { format!("{}: {line}", text::count_of(count, "node")) };
        lines.push(SummaryLine { topic: Topic::Login, text, is_risky });
    }
    let warnings: BTreeSet<&String> = previews.iter().flatten().flat_map(|preview| &preview.warnings).collect();
    lines.extend(warnings.into_iter().map(|text| SummaryLine {
        topic: Topic::Login,
        text: text.clone(),
        is_risky: true,
    }));
    lines
}

/// The line, and whether it is risky.
fn describe_login(preview: &Preview, login: &Login, step_user: Option<&str>) -> (String, bool) {
    let mut line = preview.user.clone();
    if !preview.via.is_empty() {
        line += &format!(" via {}", preview.via.join(", "));
    }
    match (&login.run_as, step_user) {
        (Some(user), _) => line += &format!(", as {} ({})", user.value, user.source),
        (None, Some(user)) => line += &format!(", as {user}"),
        (None, None) => {}
    }
    let Some(check) = &preview.host_key_check else { return (line + "; on THIS machine, with no SSH", true) };
    line += &match (check.value, login.fact_host_keys.as_deref()) {
        (HostKeyCheck::Off, _) => format!("; host keys NOT checked ({})", check.source),
        (_, Some([_, ..])) => "; host keys checked, unknown ones against the ssh fact in PuppetDB".to_owned(),
        (HostKeyCheck::On, Some([])) => "; host keys checked, with no ssh fact in PuppetDB to go by".to_owned(),
        (HostKeyCheck::On, None) => "; host keys checked".to_owned(),
        (HostKeyCheck::AcceptNew, _) => format!("; new host keys accepted ({})", check.source),
    };
    if let Some(why) = &preview.by_openssh {
        line += &format!("; by OpenSSH, as {why}");
    }
    (line, check.value == HostKeyCheck::Off)
}
