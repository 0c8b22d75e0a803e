//! Bolt's `.rerun.json`: how the last run ended on each target.

use std::io::Write;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::inventory::TargetName;
use crate::bolt::project::BoltProject;
use crate::problem::{Result, ResultExt};
use crate::run::Outcome;
use crate::run::journal::{RunId, RunRecord};
use crate::run::leftover::Standing;
use crate::run::stretch::is_selected;
use crate::text::file;

/// Bolt reads and writes only the first two fields.
#[derive(Serialize, Deserialize)]
pub struct RerunEntry {
    target: String,
    status: Status,
    outcome: Option<Outcome>,
    /// The name is a host, whatever it looks like.
    #[serde(default)]
    literal: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context: Option<String>,
    pub run: Option<SourceRun>,
    standing: Option<Standing>,
    /// A plan named it, and the operator did not select it.
    #[serde(default)]
    pub own_host: bool,
}

/// Bolt knows the first two, and takes any other entry only for `all`.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Status {
    Success,
    Failure,
    #[serde(other)]
    Unfinished,
}

/// People who share a project may each have a journal of their own, so a number alone does not name a run.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct SourceRun {
    pub id: RunId,
    pub started: Timestamp,
}

impl SourceRun {
    pub fn of(record: &RunRecord) -> Self {
        Self { id: record.id, started: record.header.started }
    }
}

impl RerunEntry {
    /// While the run is live, any node that has not ended may yet run, so it counts as unknown.
    pub fn all_of(record: &RunRecord) -> Vec<Self> {
        let header = &record.header;
        let mut entries = Vec::new();
        for (target, node) in header.targets.iter().zip(&record.nodes) {
            let standing = if node.ending.is_some() { node.standing() } else { Standing::Unknown };
            let status = match standing {
                Standing::Succeeded => Status::Success,
                Standing::Failed | Standing::Unknown if node.ending.is_some() => Status::Failure,
                _ => Status::Unfinished,
            };
            entries.push(Self {
                target: target.name.clone(),
                status,
                outcome: node.outcome(),
                literal: target.name == target.host,
                context: header.context.clone(),
                run: Some(SourceRun::of(record)),
                standing: Some(standing),
                own_host: !is_selected(&header.steps, &target.name),
            });
        }
        entries
    }

    /// Bolt, and the first release, leave it to be worked out.
    pub fn standing(&self) -> Standing {
        self.standing.unwrap_or(match (self.status, self.outcome) {
            (Status::Success, _) => Standing::Succeeded,
            (_, Some(Outcome::Skipped)) => Standing::NeverStarted,
            (Status::Unfinished, _) | (_, Some(Outcome::Unknown)) => Standing::Unknown,
            (Status::Failure, _) => Standing::Failed,
        })
    }

    pub fn into_name(self) -> TargetName {
        if self.literal { TargetName::Literal(self.target) } else { TargetName::Uri(self.target) }
    }
}

pub struct RerunFile {
    pub path: PathBuf,
}

impl RerunFile {
    /// In the project, where Bolt looks for it, or without one in `state_dir`.
    pub fn of(project: &BoltProject, state_dir: &Path) -> Result<Self> {
        let usual = || project.dir().filter(|dir| dir.is_dir()).unwrap_or(state_dir).join(".rerun.json");
        Ok(Self { path: project.setting::<String>("rerunfile")?.map_or_else(usual, |path| project.path(&path)) })
    }

    pub fn read(&self) -> Result<Option<Vec<RerunEntry>>> {
        let Some(text) = file::read_if_present(&self.path)? else { return Ok(None) };
        serde_json::from_str(&text).map(Some).or_usage(format!("{} is damaged", self.path.display()))
    }

    pub fn write(&self, entries: &[RerunEntry]) -> Result<()> {
        let replace = || -> std::io::Result<()> {
            let mut file = tempfile::NamedTempFile::new_in(self.path.parent().unwrap_or(Path::new(".")))?;
            file.write_all(&serde_json::to_vec(entries)?)?;
            file.persist(&self.path).map(drop).map_err(|failure| failure.error)
        };
        replace()
            .or_failed(format!("cannot write {}, so this run cannot be the source of a rerun", self.path.display()))
    }
}
