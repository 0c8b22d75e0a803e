//! What a plan's text shows before it runs: its actions, and what it names that is missing or left out.

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

use super::PlanFiles;
use crate::bolt::plan::Plan;
use crate::evaluator::Evaluator;
use crate::jobs::builder::StepBuilder;
use crate::problem::{Problem, Result};

/// Bolt's functions and types that pupdeck does not have.
const LEFT_OUT: [&str; 8] = [
    "run_container",
    "ContainerResult",
    "puppetdb_command",
    "get_resources",
    "set_resources",
    "resource",
    "ResourceInstance",
    "PuppetDB instances",
];
/// The functions that do something, each with its step's action.
const ACTIONS: [(&str, &str); 11] = [
    ("run_command", "command"),
    ("run_script", "script"),
    ("run_task", "task"),
    ("run_task_with", "task"),
    ("run_plan", "plan"),
    ("upload_file", "upload"),
    ("download_file", "download"),
    ("write_file", "write_file"),
    ("wait_until_available", "wait_until_available"),
    ("apply_prep", "apply_prep"),
    ("apply", "apply"),
];

#[derive(Default)]
pub struct PlanOutline {
    /// Those in the plan's own file, in its order. Which of them run, and how often, is not known.
    pub actions: Vec<OutlinedAction>,
    /// The names and groups that its actions have written out as their targets.
    pub hosts: IndexSet<String>,
    /// Each use of something that is left out, with its place.
    pub refused: Vec<String>,
    /// What will fail if the plan gets there.
    pub warnings: Vec<String>,
    /// False if Puppet could not be asked. A warning says why.
    pub is_checked: bool,
}

#[derive(Serialize)]
pub struct OutlinedAction {
    pub action: &'static str,
    pub object: String,
    pub line: usize,
}

/// A name in the plan, or in a plan or function that it calls.
#[derive(Deserialize)]
struct Mention {
    name: String,
    /// The first argument, if it is a plain string.
    literal: Option<String>,
    /// The first argument, as it is written.
    code: Option<String>,
    #[serde(default)]
    hosts: Vec<String>,
    fault: Option<String>,
    file: String,
    line: usize,
}

impl PlanOutline {
    pub(super) fn unchecked(why: &Problem) -> Self {
        Self {
            warnings: vec![format!("the plan was not checked: {}", why.to_string().replace('\n', ". "))],
            ..Self::default()
        }
    }

    pub(super) async fn read(plan: &Plan, builder: &StepBuilder, evaluator: &Evaluator) -> Result<Self> {
        let files = PlanFiles { first: plan, builder };
        let with = serde_json::json!({"name": plan.name, "left_out": LEFT_OUT});
        let scanned = evaluator.call::<Vec<Mention>>("scan", with, &files).await;
        let mut mentions =
            scanned.map_err(|fault| Problem::from(fault).next("No step was run. Correct that first."))?;
        mentions.sort_by_key(|mention| mention.line);
        let mut outline = Self { is_checked: true, ..Self::default() };
        let mut warnings = IndexSet::new();
        for Mention { name, literal, code, hosts, fault, file, line } in mentions {
            outline.hosts.extend(hosts);
            let place = format!("{file}, line {line}");
            // A module may have a function of that name.
            if LEFT_OUT.contains(&name.as_str()) && (fault.is_some() || name.starts_with(char::is_uppercase)) {
                outline.refused.push(format!("{place}: pupdeck does not have `{name}`"));
                continue;
            }
            let task = literal.as_ref().filter(|_| name.starts_with("run_task"));
            let fault = fault.or_else(|| Some(builder.find_task(task?).err()?.cause));
            warnings.extend(fault.map(|fault| format!("{place}: {fault}; the plan fails if it gets there")));
            if let Some(&(_, action)) = ACTIONS.iter().find(|(function, _)| *function == name)
                && plan.path.as_os_str() == file.as_str()
            {
                // What write_file writes may be secret, and the first argument of the others is their targets.
                let has_object = !["write_file", "wait_until_available", "apply_prep"].contains(&action);
                let object = literal.or(code).filter(|_| has_object).unwrap_or_default();
                outline.actions.push(OutlinedAction { action, object: crate::text::url_password::hide(&object), line });
            }
        }
        outline.warnings = warnings.into_iter().collect();
        Ok(outline)
    }

    pub fn check(&self) -> Result<()> {
        match self.refused.is_empty() {
            true => Ok(()),
            false => Err(Problem::usage(self.refused.join("\n")).next("No step was run. Run this plan with Bolt.")),
        }
    }
}
