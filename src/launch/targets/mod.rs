//! Turns a selection into a run's frozen targets.

mod fleet;
mod host_list;
mod selection;
mod snapshot;

use std::num::NonZeroUsize;

use self::fleet::SessionFleet;
pub use self::host_list::split_words;
pub use self::selection::Selection;
use crate::bolt::inventory::{Inventory, TargetBuilder, TargetName};
use crate::bolt::project::BoltProject;
pub use crate::bolt::rerun::Rerun;
use crate::bolt::rerun::RerunFile;
use crate::pql::Scope;
use crate::problem::{Problem, Result, ResultExt};
use crate::run::Outcome;
use crate::session::Session;
use crate::text;
use crate::transport::{Login, Target};

#[derive(Clone, Debug)]
pub struct ResolvedTargets {
    /// Never empty.
    pub targets: Vec<Target>,
    /// How they were chosen, for the journal.
    pub query: Option<String>,
    /// What the confirmation should add.
    pub notes: Vec<String>,
    /// What Bolt's files ask for. A flag beats it.
    pub concurrency: Option<NonZeroUsize>,
}

/// A target and the inventory groups that hold it, strongest first.
pub struct ListedTarget {
    pub target: Target,
    pub groups: Vec<String>,
}

/// Asks PuppetDB afresh. `flags` are the login options of the command line, which the inventory beats, as in Bolt.
pub async fn resolve(session: &Session, selection: &Selection, flags: &Login) -> Result<ResolvedTargets> {
    if session.options().snapshot.is_some() {
        session.policy().permit()?;
    }
    let mut chooser = Chooser::new(session).await?;
    let names = chooser.names(selection).await?;
    let maker = TargetBuilder::new(&chooser.inventory, &chooser.project, flags);
    let targets = maker.each_target(&names).collect::<Result<Vec<_>>>()?;
    let query = chooser.described.join("; ");
    if targets.is_empty() {
        return Err(nothing_matched(selection));
    }
    let notes = snapshot::notes(session).await?.into_iter().chain(chooser.notes.clone()).chain(maker.notes()).collect();
    Ok(ResolvedTargets { targets, query: Some(query), notes, concurrency: chooser.project.setting("concurrency")? })
}

fn nothing_matched(selection: &Selection) -> Problem {
    Problem::failed(format!("nothing matched: {}", text::fit(&selection.to_string(), 200))).next(match selection {
        Selection::Rerun(_) => "No node of the previous run ended that way. `pupdeck runs list` shows how it went.",
        Selection::Names(_) => "`pupdeck inventory show` lists the targets and their groups.",
        _ => "Only active nodes can be targets. Try one selector at a time with `pupdeck nodes`.",
    })
}

/// The selection's targets, or else the whole inventory's, and what was ignored on the way.
pub async fn list(session: &Session, selection: Option<&Selection>) -> Result<(Vec<ListedTarget>, Vec<String>)> {
    let mut chooser = Chooser::new(session).await?;
    let flags = Login::default();
    let names = match selection {
        Some(selection) => chooser.names(selection).await?,
        None => chooser.inventory.known_names(),
    };
    let maker = TargetBuilder::new(&chooser.inventory, &chooser.project, &flags);
    let mut listed = Vec::new();
    let mut notes = maker.notes();
    for target in maker.each_target(&names) {
        match target {
            Ok(target) => listed.push(ListedTarget { groups: maker.groups(&target.name), target }),
            Err(problem) if selection.is_none() => notes.push(problem.cause),
            Err(problem) => return Err(problem),
        }
    }
    if let Some(Selection::Names(_)) = selection {
        notes.extend(unlisted(&chooser.inventory, &listed));
    }
    Ok((listed, notes))
}

/// A role or a misspelt group passes for a host, and would be listed as if it were known.
fn unlisted(inventory: &Inventory, listed: &[ListedTarget]) -> Option<String> {
    let names = listed.iter().map(|it| it.target.name.as_str()).filter(|name| !inventory.has_target(name));
    let names = text::fit(&text::fold_names(names).join(", "), 200);
    let place = inventory.source.as_ref().map_or("in no inventory".into(), |source| format!("not in {source}"));
    (!names.is_empty()).then(|| format!("{place}, so taken as a host name: {names}. For a role, use --role."))
}

/// Records how a run ended, for `--rerun`.
pub fn save_rerun<'a>(session: &Session, results: impl IntoIterator<Item = (&'a Target, Outcome)>) -> Result<()> {
    let project = project(session)?;
    if project.setting("save-rerun")? == Some(false) {
        return Ok(());
    }
    let state_dir = &session.paths().state_dir;
    std::fs::create_dir_all(state_dir).or_failed(format!("cannot make {}", state_dir.display()))?;
    rerun_file(session, &project)?.write(results)
}

/// The demo has none, so that nothing in it can lead to a real host.
pub fn project(session: &Session) -> Result<BoltProject> {
    if session.is_demo() {
        Ok(BoltProject::default())
    } else {
        BoltProject::discover(session.options().project.as_deref())
    }
}

fn rerun_file<'a>(session: &'a Session, project: &BoltProject) -> Result<RerunFile<'a>> {
    RerunFile::of(project, &session.paths().state_dir, session.context().name.as_deref())
}

struct Chooser<'a> {
    session: &'a Session,
    project: BoltProject,
    inventory: Inventory,
    described: Vec<String>,
    notes: Vec<String>,
}

impl<'a> Chooser<'a> {
    async fn new(session: &'a Session) -> Result<Self> {
        session.policy().allow_local_paths()?;
        let project = project(session)?;
        let flag = session.options().inventory.as_deref();
        let inventory = Inventory::load(&project, flag, &SessionFleet(session)).await?;
        Ok(Self { session, project, inventory, described: Vec::new(), notes: Vec::new() })
    }

    async fn names(&mut self, selection: &Selection) -> Result<Vec<TargetName>> {
        match selection {
            Selection::Scope(scope) => self.active(scope).await,
            Selection::Environment { scope, name } => {
                SessionFleet(self.session).check_environment(scope, name).await?;
                self.active(scope).await
            }
            Selection::Certnames(certnames) => {
                let active = self.active(&Scope::of_names(certnames)).await?;
                let gone = certnames.len().saturating_sub(active.len());
                let note = || format!("left out, as no longer active: {}", text::count_of(gone, "node"));
                self.notes.extend((gone > 0).then(note));
                Ok(active)
            }
            Selection::Names(words) => {
                let names = self.inventory.expand(words)?;
                self.described.push(selection.to_string());
                Ok(names)
            }
            Selection::Addresses(addresses) => {
                self.described.push(selection.to_string());
                Ok(addresses.iter().cloned().map(TargetName::Literal).collect())
            }
            Selection::Rerun(which) => {
                self.described.push(selection.to_string());
                rerun_file(self.session, &self.project)?.read(*which)
            }
            Selection::Noted { selection, note } => {
                self.notes.push(note.clone());
                Box::pin(self.names(selection)).await
            }
            Selection::Union(parts) => {
                let mut names = Vec::new();
                for part in parts {
                    names.extend(Box::pin(self.names(part)).await?);
                }
                Ok(names)
            }
        }
    }

    async fn active(&mut self, scope: &Scope) -> Result<Vec<TargetName>> {
        self.described.push(scope.certnames().to_string());
        Ok(SessionFleet(self.session).active_nodes(scope).await?.into_iter().map(TargetName::Literal).collect())
    }
}
