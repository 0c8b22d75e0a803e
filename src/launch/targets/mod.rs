//! Turns a [`Selection`] into a run's frozen targets, by way of PuppetDB, Bolt's inventory and the last run.
//!
//! Start at `resolve`. `selection.rs` has the ways to choose, and `duplicates.rs` folds what they gave.

pub mod by_fact;
mod certnames;
mod duplicates;
mod fleet;
pub mod host_keys;
mod host_list;
mod of_plan;
mod plugins;
pub(super) mod rerun;
mod selection;
mod snapshot;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::num::NonZeroUsize;

use indexmap::IndexMap;

use self::fleet::SessionFleet;
pub use self::host_list::{read_list, split_words};
pub(super) use self::of_plan::{AllowedTargets, PlanTargets};
use self::plugins::SessionPlugins;
pub use self::rerun::Rerun;
use self::rerun::{OwnHosts, RerunSource};
pub use self::selection::Selection;
use crate::bolt::inventory::{Inventory, Passwords, TargetBuilder, TargetName};
use crate::bolt::project::BoltProject;
use crate::pql::{self, Scope};
use crate::problem::{Problem, Result, UserOption};
use crate::session::Session;
use crate::text;
use crate::transport::{Login, Target};

#[derive(Clone, Debug)]
pub struct ResolvedTargets {
    /// Empty only if there was no selection.
    pub targets: Vec<Target>,
    /// The names of the targets in each selection.
    pub members: Vec<BTreeSet<String>>,
    /// The names of the targets that the inventory defines.
    defined: HashSet<String>,
    /// The inventory's groups that words stood for, each with its number of targets.
    pub groups: IndexMap<String, usize>,
    pub rerun: Option<RerunSource>,
    /// How they were chosen, for the journal.
    pub query: String,
    pub warnings: Vec<String>,
    /// What Bolt's files ask for.
    pub concurrency: Option<NonZeroUsize>,
}

pub struct Listing {
    pub targets: Vec<ListedTarget>,
    /// What was ignored on the way.
    pub notes: Vec<String>,
    /// Why targets are missing from it.
    pub gap: Option<Problem>,
}

/// A target and the inventory groups that hold it, strongest first.
pub struct ListedTarget {
    pub target: Target,
    pub groups: Vec<String>,
}

pub async fn resolve(session: &Session, selection: &Selection, login: &Login) -> Result<ResolvedTargets> {
    resolve_each(session, std::slice::from_ref(selection), login).await
}

/// Asks PuppetDB afresh. `login` has the operator's choices, which the inventory beats, as in Bolt.
pub async fn resolve_each(session: &Session, selections: &[Selection], login: &Login) -> Result<ResolvedTargets> {
    if session.options().snapshot.is_some() {
        session.policy().permit()?;
    }
    let mut chooser = Chooser::new(session).await?;
    chooser.login = login.clone();
    if selections.len() > 1 {
        chooser.own_hosts = OwnHosts::LeaveOut;
    }
    let mut chosen = Vec::new();
    for selection in selections {
        let names = chooser.names(selection).await?;
        if names.is_empty() {
            return Err(nothing_matched(selection, chooser.rerun.as_ref()));
        }
        chosen.push(names);
    }
    let targets = chooser.targets(&chosen.concat(), login, Passwords::Wanted).await;
    let targets = targets.into_iter().collect::<Result<Vec<_>>>()?;
    let builder = TargetBuilder::new(&chooser.inventory, &chooser.project, login, Passwords::Wanted);
    let names = || targets.iter().map(|target| target.name.clone());
    let by_key: HashMap<String, String> = names().map(|name| (name.to_lowercase(), name)).collect();
    let members = |names: &Vec<TargetName>| names.iter().filter_map(|name| by_key.get(&name.key())).cloned().collect();
    Ok(ResolvedTargets {
        members: chosen.iter().map(members).collect(),
        defined: names().filter(|name| chooser.inventory.has_target(name)).collect(),
        warnings: [snapshot::notes(session).await?, chooser.notes, builder.notes()].concat(),
        concurrency: chooser.project.setting("concurrency")?,
        query: chooser.described.join("; "),
        groups: chooser.groups,
        rerun: chooser.rerun,
        targets,
    })
}

fn nothing_matched(selection: &Selection, rerun: Option<&RerunSource>) -> Problem {
    let problem = Problem::failed(format!("nothing matched: {}", text::fit(&selection.to_string(), 200)));
    match (selection, rerun) {
        (Selection::Rerun(_), Some(RerunSource { description, left_out, .. })) => {
            let left_out = left_out.as_ref().map(|nodes| format!("\nLeft out: {nodes}.")).unwrap_or_default();
            problem.next(format!("No node ended that way in {description}{left_out}"))
        }
        (Selection::Names(_), _) => problem.next("`pupdeck inventory show` lists the targets and their groups."),
        _ => problem.next("Only active nodes can be targets. Try one selector at a time with `pupdeck nodes`."),
    }
}

/// The selection's targets, or else the whole inventory's.
pub async fn list(session: &Session, selection: Option<&Selection>) -> Result<Listing> {
    let mut chooser = Chooser::new(session).await?;
    let flags = Login::default();
    let names = match selection {
        Some(selection) => chooser.names(selection).await?,
        None => chooser.inventory.known_names(),
    };
    let targets = chooser.targets(&names, &flags, Passwords::Unwanted).await;
    let builder = TargetBuilder::new(&chooser.inventory, &chooser.project, &flags, Passwords::Unwanted);
    let mut listed = Vec::new();
    let mut notes = builder.notes();
    for target in targets {
        match target {
            Ok(target) => listed.push(ListedTarget { groups: builder.groups(&target.name), target }),
            Err(problem) if selection.is_none() => notes.push(problem.cause),
            Err(problem) => return Err(problem),
        }
    }
    if let Some(Selection::Names(_)) = selection {
        notes.extend(unlisted(&chooser.inventory, &listed));
    }
    let gap = chooser.inventory.gap().filter(|_| selection.is_none()).cloned();
    notes.retain(|note| gap.as_ref().is_none_or(|gap| !note.ends_with(&gap.cause)));
    Ok(Listing { targets: listed, notes, gap })
}

/// A role or a misspelt group passes for a host, and would be listed as if it were known.
fn unlisted(inventory: &Inventory, listed: &[ListedTarget]) -> Option<String> {
    let names = listed.iter().map(|it| it.target.name.as_str()).filter(|name| !inventory.has_target(name));
    let names = text::fit(&text::fold_names(names).join(", "), 200);
    let place = inventory.source.as_ref().map_or("in no inventory".into(), |source| format!("not in {source}"));
    (!names.is_empty())
        .then(|| format!("{place}, so taken as a host name: {names}. For a role, use {}.", UserOption::Role))
}

/// The demo has none, so that nothing in it can lead to a real host.
pub fn project(session: &Session) -> Result<BoltProject> {
    if session.is_demo() {
        Ok(BoltProject::default())
    } else {
        BoltProject::discover(session.options().project.as_deref())
    }
}

struct Chooser<'a> {
    session: &'a Session,
    project: BoltProject,
    inventory: Inventory,
    own_hosts: OwnHosts,
    /// The operator's choices, which may say where a name leads.
    login: Login,
    described: Vec<String>,
    groups: IndexMap<String, usize>,
    rerun: Option<RerunSource>,
    notes: Vec<String>,
}

impl<'a> Chooser<'a> {
    async fn new(session: &'a Session) -> Result<Self> {
        session.policy().allow_local_paths()?;
        let project = project(session)?;
        let flag = session.options().inventory.as_deref();
        let inventory = Inventory::load(&project, flag, &SessionPlugins(session)).await?;
        Ok(Self {
            session,
            project,
            inventory,
            own_hosts: OwnHosts::Take,
            login: Login::default(),
            described: Vec::new(),
            groups: IndexMap::new(),
            rerun: None,
            notes: Vec::new(),
        })
    }

    async fn names(&mut self, selection: &Selection) -> Result<Vec<TargetName>> {
        match selection {
            Selection::Scope(scope) => self.active(scope).await,
            Selection::Environment { scope, name } => {
                for name in pql::alternatives(name) {
                    let in_it = scope.clone().and(Scope::environment(name, &self.session.naming()));
                    SessionFleet(self.session).check_environment(&in_it, name).await?;
                }
                self.active(scope).await
            }
            Selection::Certnames(certnames) => {
                let active = self.active(&Scope::of_names(certnames)).await?;
                let gone = certnames.len().saturating_sub(active.len());
                if gone > 0 {
                    self.notes.push(format!("left out, as no longer active: {}", text::count_of(gone, "node")));
                }
                Ok(active)
            }
            Selection::Names(words) => {
                let found = self.inventory.expand(words)?;
                self.described.push(selection.to_string());
                self.groups.extend(found.groups);
                let names = self.with_certnames_for_short_names(found.names).await;
                self.with_certnames_for_globs(names, found.unmatched).await
            }
            Selection::Addresses(addresses) => {
                self.described.push(selection.to_string());
                Ok(addresses.iter().cloned().map(TargetName::Literal).collect())
            }
            Selection::Rerun(which) => {
                self.described.push(selection.to_string());
                let (names, source) =
                    rerun::pick(self.session, &self.project, *which, self.own_hosts, &mut self.notes)?;
                self.rerun = Some(source);
                Ok(names)
            }
            Selection::Noted { selection, note } => {
                self.notes.push(note.clone());
                Box::pin(self.names(selection)).await
            }
            Selection::Sample { selection, fact } => {
                let names = Box::pin(self.names(selection)).await?;
                if names.is_empty() {
                    return Ok(names);
                }
                let (sample, note) = by_fact::sample(self.session, names, fact).await?;
                self.described.push(format!("--sample {fact}"));
                self.notes.push(note);
                Ok(sample)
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

    /// Built again for as long as that turns up plugins that have not been asked.
    async fn targets(&mut self, names: &[TargetName], flags: &Login, passwords: Passwords) -> Vec<Result<Target>> {
        loop {
            let targets =
                TargetBuilder::new(&self.inventory, &self.project, flags, passwords).each_target(names).collect();
            if !self.inventory.settle_plugins(&self.project, &SessionPlugins(self.session)).await {
                return targets;
            }
        }
    }

    async fn active(&mut self, scope: &Scope) -> Result<Vec<TargetName>> {
        self.described.push(scope.certnames().to_string());
        Ok(SessionFleet(self.session).active_nodes(scope).await?.into_iter().map(TargetName::Literal).collect())
    }
}
