//! Gathers the nodes' outcomes into groups, and tells how far the preview is.

use std::cmp::Reverse;
use std::time::{Duration, Instant};

use indexmap::{IndexMap, IndexSet};

use super::Preview;
use super::outcome::Outcome;
use crate::impact::candidates::Candidates;
use crate::impact::expectation::Prediction;
use crate::impact::names::shown;
use crate::impact::{Expectation, ExpectedCode, Group, Impact};
use crate::text::natural_order;

const PROGRESS_INTERVAL: Duration = Duration::from_millis(200);

pub struct Tally<'a> {
    preview: &'a Preview,
    candidates: &'a Candidates,
    progress: &'a dyn Fn(Impact),
    last_told: Option<Instant>,
    /// By their outcome's likeness.
    groups: IndexMap<String, Group>,
    unchanged: Vec<usize>,
    /// Unchanged too, unless exported resources change.
    ruled_out: Vec<usize>,
    unknown: IndexMap<String, Vec<String>>,
    notes: IndexSet<String>,
    settled: usize,
    compiled: usize,
    expectation: Expectation,
}

impl<'a> Tally<'a> {
    pub fn new(preview: &'a Preview, candidates: &'a Candidates, progress: &'a dyn Fn(Impact)) -> Self {
        let to = &preview.revisions.to;
        let code = ExpectedCode::Files { digest: to.files.digest(), commit: to.commit.map(|id| id.to_string()) };
        let no_puppet = preview
            .catalogs
            .as_ref()
            .err()
            .map(|problem| format!("nothing was compiled: {}", problem.to_string().replace('\n', ". ")));
        Self {
            preview,
            candidates,
            progress,
            last_told: None,
            groups: IndexMap::new(),
            unchanged: Vec::new(),
            ruled_out: Vec::new(),
            unknown: IndexMap::new(),
            notes: preview.notes.iter().cloned().chain(no_puppet).collect(),
            settled: 0,
            compiled: 0,
            expectation: Expectation::new(code),
        }
    }

    pub fn note(&mut self, note: Option<String>) {
        self.notes.extend(note);
    }

    pub fn unknown(&mut self, why: &str, certnames: Vec<String>) {
        if !certnames.is_empty() {
            self.unknown.entry(shown(why)).or_default().extend(certnames);
        }
    }

    pub fn rule_out(&mut self, nodes: Vec<usize>) {
        self.ruled_out = nodes;
        self.tell();
    }

    pub fn take_ruled_out(&mut self) -> Vec<usize> {
        std::mem::take(&mut self.ruled_out)
    }

    pub fn has_exported_change(&self) -> bool {
        self.groups.values().flat_map(|group| &group.changes).any(|change| change.exported)
    }

    /// `compiled` says how many of the nodes were.
    pub fn add(&mut self, outcome: &Outcome, nodes: &[usize], compiled: usize) {
        let candidates = self.candidates;
        let certnames = || Vec::from_iter(nodes.iter().map(|&node| candidates.all[node].certname.clone()));
        let unknown = outcome.unknown.as_deref().or(self.preview.revisions.doubt());
        self.settled += nodes.len();
        self.compiled += compiled;
        if !outcome.changes.is_empty() || outcome.error.is_some() {
            let group = self.groups.entry(outcome.likeness()).or_insert_with(|| Group {
                nodes: Vec::new(),
                compiled: 0,
                changes: outcome.changes.clone(),
                error: outcome.error.clone(),
                unknown: unknown.map(shown),
            });
            group.nodes.extend(certnames());
            group.compiled += compiled;
        } else if let Some(why) = unknown {
            self.unknown(why, certnames());
        } else {
            self.unchanged.extend(nodes);
        }
        for node in nodes.iter().map(|&node| &candidates.all[node]).filter(|_| !outcome.differences.is_empty()) {
            let predictions = outcome.differences.iter().flat_map(|difference| Prediction::of(difference, &node.names));
            self.expectation.predict(&node.certname, predictions.collect());
        }
        self.tell();
    }

    fn tell(&mut self) {
        if self.last_told.is_none_or(|at| at.elapsed() > PROGRESS_INTERVAL) {
            (self.progress)(self.so_far());
            self.last_told = Some(Instant::now());
        }
    }

    fn so_far(&self) -> Impact {
        let revisions = &self.preview.revisions;
        let sorted = |mut names: Vec<String>| {
            names.sort_by(|a, b| natural_order(a, b));
            names
        };
        let names =
            self.unchanged.iter().chain(&self.ruled_out).map(|&node| self.candidates.all[node].certname.clone());
        let mut groups: Vec<Group> =
            self.groups.values().cloned().map(|it| Group { nodes: sorted(it.nodes), ..it }).collect();
        groups.sort_by(|a, b| {
            let rank = |group: &Group| (group.error.is_none(), Reverse(group.nodes.len()));
            rank(a).cmp(&rank(b)).then_with(|| a.nodes.cmp(&b.nodes))
        });
        Impact {
            from: revisions.from.label.clone(),
            to: revisions.to.label.clone(),
            groups,
            unchanged: sorted(names.collect()),
            unknown: self.unknown.iter().map(|(why, nodes)| (why.clone(), sorted(nodes.clone()))).collect(),
            pending: self.candidates.all.len() - self.settled - self.ruled_out.len(),
            compiled: self.compiled,
            notes: self.notes.iter().cloned().collect(),
        }
    }

    pub fn finish(mut self) -> (Impact, Expectation) {
        let ruled_out = self.take_ruled_out();
        self.add(&Outcome::default(), &ruled_out, 0);
        let impact = self.so_far();
        for certname in &impact.unchanged {
            self.expectation.predict(certname, Vec::new());
        }
        let (changing, failing): (Vec<&Group>, Vec<&Group>) =
            impact.groups.iter().partition(|group| group.error.is_none());
        self.expectation.groups = changing.into_iter().map(|group| group.nodes.clone()).collect();
        let failing = failing.into_iter().flat_map(|group| &group.nodes);
        self.expectation.unknown = impact.unknown.values().flatten().chain(failing).cloned().collect();
        (impact, self.expectation)
    }
}
