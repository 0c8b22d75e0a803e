//! `pupdeck doctor`: what was found, what works, and the cure for what does not.
//!
//! Start at [`run`], which lists the checks in order. Those of PuppetDB are in `server.rs`.

mod server;

use std::sync::Arc;

use serde::Serialize;
use serde_json::json;

use super::launch::Keyboard;
use super::run_options::LoginFlags;
use super::{Exit, Format, Invocation, output};
use crate::launch::targets::{self, Selection};
use crate::model::Table;
use crate::policy::POLICY_FILE;
use crate::problem::{Problem, Result};
use crate::session::Session;
use crate::session::discovery::{PlaceResult, SearchedPlace};
use crate::transport::ssh::probe;

#[derive(clap::Args)]
pub struct DoctorArgs {
    /// Also test SSH and sudo on this node
    #[arg(value_name = "NODE")]
    node: Option<String>,
    #[command(flatten, next_help_heading = "Login")]
    login: LoginFlags,
}

#[derive(Clone, Copy, PartialEq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
enum Status {
    Ok,
    Note,
    Warning,
    Failed,
}

struct Check {
    name: &'static str,
    status: Status,
    detail: String,
    cure: Option<String>,
}

/// Prints each check as it ends, since the next may take a time-out to fail.
struct Report {
    format: Format,
    checks: Vec<Check>,
}

pub async fn run(args: DoctorArgs, call: &Invocation) -> Result<Exit> {
    if !call.selectors.is_empty() {
        return Err(Problem::usage("doctor takes no selectors").next("Name one node: pupdeck doctor NODE"));
    }
    let session = &call.session;
    let mut report = Report { format: call.format, checks: Vec::new() };
    check_settings(session, &mut report)?;
    if session.is_demo() || session.options().snapshot.is_some() {
        server::check_local_source(session, &mut report).await?;
    } else {
        let found = session.discover();
        found.places.iter().try_for_each(|place| show_place(place, &mut report))?;
        server::check_all(session, found.connection, &mut report).await?;
    }
    if !session.is_demo() && session.policy().permit().is_ok() {
        report.outcome("agent", probe::agent().await)?;
        check_evaluator(session, &mut report).await?;
    }
    if let Some(node) = args.node {
        // Asking for a login in read-only mode is refused like any other.
        session.policy().permit()?;
        let outcomes =
            check_node(session, node, &args.login).await.unwrap_or_else(|problem| vec![("ssh", Err(problem))]);
        outcomes.into_iter().try_for_each(|(name, outcome)| report.outcome(name, outcome))?;
    }
    report.finish()
}

fn check_settings(session: &Session, report: &mut Report) -> Result<()> {
    let file = &session.settings().file;
    let context = session.context().name.as_ref().map(|name| format!(", context {name}")).unwrap_or_default();
    if file.exists() {
        report.outcome("settings", Ok(format!("{}{context}", file.display())))?;
    } else {
        report.add("settings", Status::Note, format!("there is no {}, and none is needed", file.display()))?;
    }
    let policy = session.policy();
    match policy.permit() {
        Ok(_) if std::path::Path::new(POLICY_FILE).exists() && !session.is_demo() => {
            report.outcome("policy", Ok(format!("{POLICY_FILE} lets {} run", policy.user())))
        }
        Ok(_) => report.add("policy", Status::Note, format!("no {POLICY_FILE} applies, so runs are allowed")),
        Err(refusal) => report.problem("policy", Status::Warning, refusal),
    }
}

/// Much works without Puppet, so its absence is only a note.
async fn check_evaluator(session: &Session, report: &mut Report) -> Result<()> {
    let launcher = match session.evaluation() {
        Ok(evaluation) => evaluation.launcher,
        Err(problem) => {
            let cause = format!("{}, so plans in its language and compiling cannot be used", problem.cause);
            return report.problem("evaluator", Status::Note, Problem { cause, ..problem });
        }
    };
    let tested = async {
        let version: String = launcher.start(&std::env::temp_dir())?.call("self_test", json!(null), &()).await?;
        Ok(format!("Puppet {version}, in {}, evaluates plans and compiles catalogs", launcher.ruby().display()))
    };
    report.outcome("evaluator", tested.await)
}

fn show_place(SearchedPlace { name, finding }: &SearchedPlace, report: &mut Report) -> Result<()> {
    let (status, said) = match finding {
        PlaceResult::Nothing => (Status::Note, format!("nothing in {name}")),
        PlaceResult::Gave(keys) if keys.is_empty() => (Status::Note, format!("nothing needed from {name}")),
        PlaceResult::Gave(keys) => (Status::Ok, format!("{} from {name}", keys.join(", "))),
        PlaceResult::Skipped(why) => (Status::Warning, format!("skipped {why}")),
    };
    report.add("search", status, said)
}

async fn check_node(
    session: &Session,
    node: String,
    flags: &LoginFlags,
) -> Result<Vec<(&'static str, Result<String>)>> {
    let mut login = flags.login()?;
    let keyboard = Arc::new(Keyboard::default());
    if flags.password_prompt {
        login.password = Some(keyboard.password("login password").await?);
    }
    if flags.sudo_password_prompt {
        login.sudo_password = Some(keyboard.password("sudo password").await?);
    }
    let mut resolved = targets::resolve(session, &Selection::Names(vec![node]), &login).await?;
    targets::host_keys::add_from_facts(session, &mut resolved.targets).await?;
    let [target] = resolved.targets.as_slice() else {
        return Err(Problem::usage(format!("that names {} nodes", resolved.targets.len())).next("Name one."));
    };
    Ok(probe::node(&*session.transport().await?, &session.policy().permit()?, target, keyboard).await)
}

impl Report {
    fn outcome(&mut self, name: &'static str, outcome: Result<String>) -> Result<()> {
        match outcome {
            Ok(detail) => self.add(name, Status::Ok, detail),
            Err(problem) => self.problem(name, Status::Failed, problem),
        }
    }

    fn add(&mut self, name: &'static str, status: Status, detail: String) -> Result<()> {
        self.push(Check { name, status, detail, cure: None })
    }

    fn problem(&mut self, name: &'static str, status: Status, problem: Problem) -> Result<()> {
        self.push(Check { name, status, detail: problem.cause, cure: problem.next_step })
    }

    fn push(&mut self, check: Check) -> Result<()> {
        if self.format == Format::Table {
            let lines: Vec<_> = check.detail.lines().chain(check.cure.iter().flat_map(|cure| cure.lines())).collect();
            let text = lines.join(&format!("\n{:19}", ""));
            output::print_text(&format!("{:<9}{:<10}{text}", check.status, check.name))?;
        }
        self.checks.push(check);
        Ok(())
    }

    fn finish(self) -> Result<Exit> {
        if self.format != Format::Table {
            let row =
                |check: &Check| vec![json!(check.name), json!(check.status), json!(check.detail), json!(check.cure)];
            let table = Table::new(&["check", "status", "detail", "cure"], self.checks.iter().map(row));
            output::print_table(&table, self.format)?;
        }
        let has_failed = self.checks.iter().any(|check| check.status == Status::Failed);
        Ok(if has_failed { Exit::Failed } else { Exit::Success })
    }
}
