//! The commits between the code that a node last ran well and the code that it first failed with.

use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use git2::{DiffFormat, Oid, Repository};
use jiff::Timestamp;
use regex::{Regex, RegexSet};
use serde::{Deserialize, Serialize};

use super::result::cut_diff;
use super::revision::open_git;
use crate::classify::Classifier;
use crate::model::{CacheUse, ReportStatus};
use crate::pql::Expr;
use crate::problem::{Problem, Result, ResultExt};
use crate::source::mask::{Secrecy, mask_text};
use crate::source::queries::{ScopedSource, in_any_state};
use crate::text::{self, count_of};
use crate::triage::Cause;

const MOST_COMMITS: usize = 200;
const MOST_DIFF_LINES: usize = 400;
const WHAT_TO_SET: &str = "Have `config_version` in environment.conf print the commit or its tag. If the version holds it in \
                           another form, set `commit_pattern` under [triage].";

/// A control repository's history, and how the nodes' code versions name its commits.
pub struct History {
    pub root: PathBuf,
    /// Its first group, or else its whole match, is a commit or a tag.
    pub pattern: Option<Regex>,
    /// For the node's data files.
    pub classifier: Option<Arc<Classifier>>,
    pub secret_names: Option<RegexSet>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Suspects {
    /// The node whose reports these versions come from.
    pub node: String,
    pub last_good: String,
    pub first_bad: String,
    /// The likeliest first, and then the newest.
    pub commits: Vec<Commit>,
    /// How many further ones were left out.
    pub more: usize,
}

#[derive(Clone, Debug, Serialize)]
pub struct Commit {
    pub id: String,
    pub author: String,
    pub time: Timestamp,
    pub subject: String,
    /// What of the failure it touched: `the failing resource's file` or `the node's data`.
    pub touches: Option<&'static str>,
    pub files: Vec<String>,
    pub diff: Vec<String>,
}

#[derive(Deserialize)]
struct PastRun {
    end_time: Timestamp,
    status: Option<ReportStatus>,
    cached_catalog_status: Option<CacheUse>,
    configuration_version: Option<String>,
    code_id: Option<String>,
}

impl History {
    /// By the reports of the cause's example.
    pub async fn suspects_of(self: &Arc<Self>, fleet: &ScopedSource, cause: &Cause) -> Result<Suspects> {
        let node = cause.example();
        self.suspects(fleet, &node.certname, node.fault.place.file.clone(), cause.since).await
    }

    /// `file` declares the failing resource. `since` is when its cause began, on any node.
    pub async fn suspects(
        self: &Arc<Self>,
        fleet: &ScopedSource,
        certname: &str,
        file: Option<String>,
        since: Option<Timestamp>,
    ) -> Result<Suspects> {
        let text = "reports[end_time, status, cached_catalog_status, configuration_version, code_id] {}";
        let mut runs: Vec<PastRun> =
            fleet.unscoped().rows(text, Expr::equals("certname", certname).and(in_any_state())).await?;
        runs.sort_by_key(|run| run.end_time);
        let is_bad = |run: &PastRun| {
            run.status == Some(ReportStatus::Failed) || run.cached_catalog_status == Some(CacheUse::OnFailure)
        };
        let plainly_bad_from = runs.iter().rposition(|run| !is_bad(run)).map_or(0, |good| good + 1);
        let cause_from = since.map(|since| runs.partition_point(|run| run.end_time < since));
        // A logged error leaves a run's status good.
        let first_bad = if plainly_bad_from < runs.len() {
            plainly_bad_from.max(cause_from.unwrap_or(0))
        } else {
            cause_from.unwrap_or(0)
        };
        if !(1..runs.len()).contains(&first_bad) {
            return Err(Problem::failed(format!("no report of {certname} from before the failure is kept")));
        }
        let bad = runs.swap_remove(first_bad);
        let good = runs.swap_remove(first_bad - 1);
        let subject = match &self.classifier {
            Some(classifier) => classifier.subject(&*fleet.source, certname).await.ok(),
            None => None,
        };
        let (history, node) = (self.clone(), certname.to_owned());
        let read = move || {
            let intent =
                history.classifier.as_ref().zip(subject).and_then(|(classifier, node)| classifier.intent(&node).ok());
            history.between(node, &good, &bad, file.as_deref(), &intent.map(|intent| intent.files).unwrap_or_default())
        };
        tokio::task::spawn_blocking(read).await.or_failed("cannot read the commits")?
    }

    /// The commit that a code version names.
    fn commit_of(&self, git: &Repository, version: &str) -> Option<Oid> {
        let named = |found: regex::Captures| found.get(1).unwrap_or(found.get_match()).as_str().to_owned();
        let own = self.pattern.iter().filter_map(|pattern| pattern.captures(version)).map(named);
        let names: Vec<String> = own.chain([version.trim().to_owned()]).collect();
        // A branch has moved on since, and so says nothing.
        let tags = names.iter().flat_map(|name| [format!("refs/tags/{name}"), format!("refs/tags/v{name}")]);
        let tagged = tags.filter_map(|name| git.find_reference(&name).ok()?.peel_to_commit().ok());
        let hashes = names.iter().flat_map(|name| hashes_in(name));
        tagged.chain(hashes.filter_map(|hash| git.find_commit_by_prefix(hash).ok())).next().map(|commit| commit.id())
    }

    fn between(
        &self,
        node: String,
        good: &PastRun,
        bad: &PastRun,
        file: Option<&str>,
        data: &[Arc<str>],
    ) -> Result<Suspects> {
        let git = open_git(&self.root)?;
        let find = |run: &PastRun| {
            let mut versions = run.code_id.iter().chain(&run.configuration_version);
            versions.find_map(|version| Some((version.clone(), self.commit_of(&git, version)?))).ok_or_else(|| {
                match &run.configuration_version {
                    Some(version) => {
                        let cause = format!(
                            "the code version {} names no commit or tag of {}",
                            text::fit(version, 60),
                            self.root.display()
                        );
                        Problem::failed(cause).next(format!("{WHAT_TO_SET} If it is new, fetch it."))
                    }
                    None => Problem::failed("the failed run has no code version, as when its catalog did not compile"),
                }
            })
        };
        let ((last_good, old), (first_bad, new)) = (find(good)?, find(bad)?);
        if old == new && bad.cached_catalog_status == Some(CacheUse::OnFailure) {
            return Err(Problem::failed("the failed run has only the code version of its cached catalog"));
        }
        let unreadable = "cannot read the commits";
        let mut walk = git.revwalk().or_failed(unreadable)?;
        walk.push(new).and_then(|()| walk.hide(old)).or_failed(unreadable)?;
        let mut ids: Vec<Oid> = walk.collect::<Result<_, _>>().or_failed(unreadable)?;
        if ids.is_empty() && old != new {
            return Err(Problem::failed(format!("the node went back from {last_good} to the earlier {first_bad}")));
        }
        let more = ids.split_off(MOST_COMMITS.min(ids.len())).len();
        let mut ranked = Vec::new();
        for id in ids {
            let commit = git.find_commit(id).or_failed(unreadable)?;
            // A merge repeats its branch's commits.
            let is_merge = commit.parent_count() > 1;
            let mut commit = self.read(&git, &commit).or_failed(unreadable)?;
            let has = |test: &dyn Fn(&String) -> bool| !is_merge && commit.files.iter().any(test);
            let touched = [
                (has(&|name| file.is_some_and(|file| Path::new(file).ends_with(name))), "the failing resource's file"),
                (has(&|name| data.iter().any(|own| **own == **name)), "the node's data"),
            ];
            let rank = touched.iter().position(|(is_touched, _)| *is_touched);
            commit.touches = rank.map(|rank| touched[rank].1);
            ranked.push((rank.unwrap_or(touched.len()), commit));
        }
        ranked.sort_by_key(|(rank, _)| *rank);
        Ok(Suspects {
            node,
            last_good,
            first_bad,
            commits: ranked.into_iter().map(|(_, commit)| commit).collect(),
            more,
        })
    }

    fn read(&self, git: &Repository, commit: &git2::Commit) -> Result<Commit, git2::Error> {
        let parent = commit.parent(0).ok().map(|parent| parent.tree()).transpose()?;
        let changes = git.diff_tree_to_tree(parent.as_ref(), Some(&commit.tree()?), None)?;
        let files = changes.deltas().filter_map(|delta| Some(delta.new_file().path()?.display().to_string())).collect();
        let mut patch = String::new();
        changes.print(DiffFormat::Patch, |_, _, line| {
            patch.extend(Some(line.origin()).filter(|sign| "+- ".contains(*sign)));
            patch += &String::from_utf8_lossy(line.content());
            true
        })?;
        let masked = |text: &str| {
            self.secret_names.as_ref().map_or(text.into(), |names| mask_text(text, Secrecy::Open, names).into_owned())
        };
        let patch = masked(&patch);
        let mut diff: Vec<String> = patch
            .lines()
            .filter(|it| !it.starts_with("diff --git") && !it.starts_with("index "))
            .map(Into::into)
            .collect();
        cut_diff(&mut diff, MOST_DIFF_LINES);
        Ok(Commit {
            id: commit.id().to_string(),
            author: String::from_utf8_lossy(commit.author().name_bytes()).into(),
            time: Timestamp::from_second(commit.time().seconds()).unwrap_or_default(),
            subject: masked(&String::from_utf8_lossy(commit.summary_bytes().unwrap_or_default())),
            touches: None,
            files,
            diff,
        })
    }
}

/// What may be a commit's hash in a code version, that of `git describe` included.
pub fn hashes_in(version: &str) -> impl Iterator<Item = &str> {
    static HASH: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^g?([0-9a-f]{7,40})$").expect("the pattern is fixed"));
    let words = version.split(|c: char| !c.is_ascii_alphanumeric());
    words.filter_map(|word| Some(HASH.captures(word)?.get(1)?.as_str()))
}

impl Commit {
    /// `3f2a9c1 Move the exporter (ada; touches the node's data)`
    pub fn headline(&self) -> String {
        let touches = self.touches.map(|what| format!("; touches {what}")).unwrap_or_default();
        format!("{} {} ({}{touches})", &self.id[..7], self.subject, self.author)
    }
}

impl Suspects {
    /// Every commit, with its diff.
    pub fn lines(&self) -> Vec<String> {
        let mut lines = vec![format!(
            "{} last ran well with {}, and first failed with {}.",
            self.node, self.last_good, self.first_bad
        )];
        for commit in &self.commits {
            lines.extend([String::new(), commit.headline(), commit.time.strftime("%Y-%m-%d %H:%M UTC").to_string()]);
            lines.extend(commit.diff.iter().cloned());
        }
        lines.extend((self.more > 0).then(|| format!("{} left out", count_of(self.more, "older commit"))));
        lines
    }

    /// The two versions, and the likeliest commit.
    pub fn outline(&self) -> String {
        let [good, bad] = [&self.last_good, &self.first_bad].map(|version| text::fit(version, 30));
        match self.commits.len() + self.more {
            0 => format!("none: it ran well with the same code, {bad}"),
            1 => format!("{good} → {bad}: {}", self.commits[0].headline()),
            count => format!("{good} → {bad}: {}, and {} more", self.commits[0].headline(), count - 1),
        }
    }
}
