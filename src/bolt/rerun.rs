//! Bolt's `.rerun.json`: how the last run ended on each target.

use std::io::Write;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::inventory::TargetName;
use crate::bolt::project::BoltProject;
use crate::problem::{Problem, Result, ResultExt};
use crate::run::Outcome;
use crate::text::file;
use crate::transport::Target;

/// Which of the last run's targets to take.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::VariantArray, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Rerun {
    All,
    /// Those that did not succeed, apart from those whose outcome is unknown
    Failure,
    Success,
    /// Those whose link died, where the command may have run
    Unknown,
}

/// Bolt reads and writes only the first two fields.
#[derive(Serialize, Deserialize)]
struct Entry {
    target: String,
    status: String,
    outcome: Option<Outcome>,
    /// The name is a host, whatever it looks like.
    #[serde(default)]
    literal: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    context: Option<String>,
}

pub struct RerunFile<'a> {
    path: PathBuf,
    context: Option<&'a str>,
}

impl<'a> RerunFile<'a> {
    /// In the project, where Bolt looks for it, or without one in `state_dir`.
    pub fn of(project: &BoltProject, state_dir: &Path, context: Option<&'a str>) -> Result<Self> {
        let usual = || project.dir().filter(|dir| dir.is_dir()).unwrap_or(state_dir).join(".rerun.json");
        Ok(Self {
            path: project.setting::<String>("rerunfile")?.map_or_else(usual, |path| project.path(&path)),
            context,
        })
    }

    pub fn read(&self, which: Rerun) -> Result<Vec<TargetName>> {
        let shown = self.path.display();
        let text = file::read_if_present(&self.path)?.ok_or_else(|| {
            Problem::usage(format!("there is no run to repeat: {shown} does not exist"))
                .next("Choose targets with --targets or a selector.")
        })?;
        let entries: Vec<Entry> = serde_json::from_str(&text).or_usage(format!("{shown} is damaged"))?;
        if let Some(other) =
            entries.iter().find_map(|it| it.context.as_deref().filter(|&name| Some(name) != self.context))
        {
            return Err(Problem::usage(format!("the last run was in the context {other}"))
                .next(format!("Add --context {other}.")));
        }
        let is_wanted = |entry: &Entry| match (which, entry.outcome == Some(Outcome::Unknown)) {
            (Rerun::All, _) => true,
            (Rerun::Unknown, is_unknown) => is_unknown,
            (_, is_unknown) => !is_unknown && entry.status == which.to_string(),
        };
        let name = |entry: Entry| {
            if entry.literal { TargetName::Literal(entry.target) } else { TargetName::Uri(entry.target) }
        };
        Ok(entries.into_iter().filter(is_wanted).map(name).collect())
    }

    pub fn write<'t>(&self, results: impl IntoIterator<Item = (&'t Target, Outcome)>) -> Result<()> {
        let entry = |(target, outcome): (&Target, Outcome)| Entry {
            target: target.name.clone(),
            status: if outcome == Outcome::Ok { Rerun::Success } else { Rerun::Failure }.to_string(),
            outcome: Some(outcome),
            literal: target.name == target.host,
            context: self.context.map(Into::into),
        };
        let entries: Vec<Entry> = results.into_iter().map(entry).collect();
        let replace = || -> std::io::Result<()> {
            let mut file = tempfile::NamedTempFile::new_in(self.path.parent().unwrap_or(Path::new(".")))?;
            file.write_all(&serde_json::to_vec(&entries)?)?;
            file.persist(&self.path).map(drop).map_err(|failure| failure.error)
        };
        replace().or_failed(format!("cannot write {}, so --rerun will not repeat this run", self.path.display()))
    }
}
