//! Finds the expectation that a job names, refuses one that was made for other code, and chooses its canaries.

use std::path::Path;
use std::sync::Arc;

use super::prepare::{blocking, was_noop};
use super::propose::Draft;
use super::summary::folded;
use super::targets::Selection;
use crate::classify::code_digest;
use crate::impact::{Expectation, ExpectedCode};
use crate::jobs::JobRequest;
use crate::problem::{Problem, Result, ResultExt};
use crate::session::Session;
use crate::text::{self, count_of};

impl Session {
    /// `name` is a noop run's number, or else a file's path.
    pub async fn expectation(&self, name: &str, working_dir: &Path) -> Result<Expectation> {
        let (journal, path) = (self.journal(), working_dir.join(name));
        let Ok(id) = name.parse() else { return blocking(move || Expectation::read(&path)).await };
        let record = super::resume::own_run(self, id)?;
        if !record.only_applies() || !was_noop(&record) {
            return Err(Problem::usage(format!("run {id} was no noop run of Puppet"))
                .next("For a file of that name, put ./ before it."));
        }
        blocking(move || Ok(Expectation::of_noop(&journal, &record))).await
    }

    /// The nodes that an expectation says will change.
    pub async fn expected_nodes(&self, name: &str) -> Result<Selection> {
        let nodes = self.expectation(name, Path::new("")).await?.groups.concat();
        match nodes.is_empty() {
            true => {
                Err(Problem::failed(format!("{name} predicts no change on any node"))
                    .next("There is nothing to roll out."))
            }
            false if name.parse::<u64>().is_ok() => Ok(Selection::Names(nodes)),
            false => Ok(Selection::Certnames(nodes)),
        }
    }

    /// Keeps a preview's expectation for a run that is to follow. Gives its path.
    pub fn keep_expectation(&self, expectation: &Expectation) -> Result<String> {
        let folder = self.paths().state_dir.join("expectations");
        std::fs::create_dir_all(&folder).or_failed(format!("cannot make {}", folder.display()))?;
        let path = folder.join(format!("{}.json", expectation.digest()));
        expectation.save(&path).map(|()| path.display().to_string())
    }

    pub(super) async fn expectation_of(
        &self,
        job: &JobRequest,
        working_dir: &Path,
    ) -> Result<Option<Arc<Expectation>>> {
        let Some(name) = job.expects() else { return Ok(None) };
        let expectation = self.expectation(name, working_dir).await?;
        if let ExpectedCode::Files { digest, commit } = &expectation.code {
            // A node's own code can be told only by its version, or by what it would change.
            let checkout = match job {
                JobRequest::Apply { repo, .. } => Some(working_dir.join(repo)),
                JobRequest::Puppet(_) => self.control_repo().filter(|_| commit.is_none()),
                _ => {
                    return Err(Problem::refused(format!(
                        "{name} was made for a control repository, not for a manifest"
                    )));
                }
            };
            if let Some(root) = checkout {
                let shown = root.display().to_string();
                if blocking(move || code_digest(&root)).await? != *digest {
                    return Err(Problem::refused(format!("{name} was made for other code than that in {shown}"))
                        .next("Make the preview again, or check out the code that it was made for."));
                }
            }
        }
        Ok(Some(expectation.into()))
    }
}

/// Moves a node of each group to the front, and gives their number.
pub(super) fn put_canaries_first(expectation: &Expectation, draft: &mut Draft) -> usize {
    let mut canaries = 0;
    for group in &expectation.groups {
        let found = draft.targets[canaries..].iter().position(|target| group.contains(&target.name));
        if let Some(place) = found {
            draft.targets[canaries..=canaries + place].rotate_right(1);
            if let Ok(previews) = &mut draft.previews {
                previews[canaries..=canaries + place].rotate_right(1);
            }
            canaries += 1;
        }
    }
    canaries
}

pub(super) fn warnings(expectation: &Expectation, draft: &Draft) -> Vec<String> {
    let names: Vec<&str> =
        draft.targets.iter().map(|it| it.name.as_str()).filter(|name| !expectation.covers(name)).collect();
    let uncovered = (!names.is_empty()).then(|| {
        let nodes = count_of(names.len(), "node");
        format!("nothing is predicted for {nodes}, so any change stops them: {}", text::fit(&folded(&names), 200))
    });
    ["each node runs a noop first, and is changed only if all that is pending was predicted".into()]
        .into_iter()
        .chain(uncovered)
        .collect()
}
