//! Reads a run's journal on a worker, and turns it into what the screen draws.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use regex::Regex;
use tokio::sync::watch;

use super::LiveRun;
use super::merged::MergedOutput;
use crate::problem::{Result, ResultExt};
use crate::run::changes::{ChangeGroup, ChangeGrouper};
use crate::run::groups::{self, Grouper, Likeness, Matcher};
use crate::run::journal::output::{Frame, OutputReader, PLAN_LOG};
use crate::run::journal::{Follower, Journal, RunId, RunRecord};
use crate::run::scrollback::{Colour, OutputLine, Pen, Scrollback};
use crate::run::{Outcome, results};
use crate::text::DiffLine;
use crate::tui::Updates;
use crate::tui::widgets::SearchBox;

const LIVE_INTERVAL: Duration = Duration::from_millis(60);
/// A run that has ended may be resumed from elsewhere.
const IDLE_INTERVAL: Duration = Duration::from_secs(1);
const OVERLAP_INTERVAL: Duration = Duration::from_secs(2);
/// A search gives way to the panes after this long, and goes on in the next round.
const SEARCH_SLICE: Duration = Duration::from_millis(40);
/// One talkative node gives way to the others after this much, and goes on in the next round.
const READ_SLICE: u64 = 256 << 10;
const FOCUSED_BUDGET: usize = 16 << 20;
const GLANCE_BUDGET: usize = 64 << 10;

/// In the place of a node, for the pane of all their output.
pub const ALL_NODES: usize = usize::MAX;

/// What the screen needs.
#[derive(Clone, Default, PartialEq)]
pub struct FeedRequest {
    pub panes: Vec<usize>,
    /// The one pane that can be scrolled.
    pub focus: Option<usize>,
    pub search: String,
    pub diffs: bool,
    pub likeness: Likeness,
}

#[derive(Clone)]
pub struct FeedUpdate {
    pub record: Arc<RunRecord>,
    /// Ended nodes with equal output, largest first.
    pub groups: Arc<Vec<Vec<usize>>>,
    /// Empty unless it is a Puppet run or `puppet status`.
    pub changes: Arc<Vec<ChangeGroup>>,
    /// Matching lines on each node, for the text that was searched for.
    pub hits: Option<(String, Arc<Vec<usize>>)>,
    pub is_searching: bool,
    pub panes: HashMap<usize, Arc<PaneText>>,
    pub overlaps: Vec<String>,
}

#[derive(Default)]
pub struct PaneText {
    pub lines: Vec<Arc<OutputLine>>,
    /// Lines before the first, which did not fit in memory.
    pub dropped: usize,
    /// Positions in `lines`.
    pub hits: Vec<usize>,
    pub is_diff: bool,
}

pub async fn feed(journal: Journal, id: RunId, mut wants: watch::Receiver<FeedRequest>, updates: Updates<LiveRun>) {
    let mut feed = None;
    loop {
        let wanted = wants.borrow_and_update().clone();
        let journal = journal.clone();
        let round = tokio::task::spawn_blocking(move || {
            let mut feed = feed.map_or_else(|| Feed::open(journal, id), Ok)?;
            feed.advance(wanted).map(|has_changed| (feed, has_changed))
        });
        let (current, has_changed) = match round.await.or_failed("cannot read the run").flatten() {
            Ok(round) => round,
            Err(problem) => return updates.send(|screen, cx| screen.show(Err(problem), cx)),
        };
        if has_changed {
            let view = current.view.clone();
            updates.send_and_wait(|screen, cx| screen.show(Ok(view), cx)).await;
        }
        let pause = match &current.view {
            view if view.is_searching || current.is_behind => Duration::ZERO,
            view if view.record.is_live() => LIVE_INTERVAL,
            _ => IDLE_INTERVAL,
        };
        feed = Some(current);
        if let Ok(Err(_)) = tokio::time::timeout(pause, wants.changed()).await {
            return;
        }
    }
}

struct Feed {
    journal: Journal,
    follower: Follower,
    grouper: Grouper,
    change_grouper: ChangeGrouper,
    merged: Option<MergedOutput>,
    wants: FeedRequest,
    panes: HashMap<usize, Source>,
    search: Option<Hunt>,
    overlaps_checked: Option<Instant>,
    /// A pane has more output waiting than one round took.
    is_behind: bool,
    view: FeedUpdate,
}

/// Where a pane's text comes from, and what it was last made from.
struct Source {
    reader: OutputReader,
    scrollback: Scrollback,
    budget: usize,
    made_from: Option<(bool, Option<usize>, String)>,
}

struct Hunt {
    text: String,
    pattern: Regex,
    /// A node's matcher goes once all its output has been searched.
    matchers: Vec<Option<Matcher>>,
    counts: Vec<usize>,
    next: usize,
}

impl Feed {
    fn open(journal: Journal, id: RunId) -> Result<Self> {
        let follower = journal.follow(id)?;
        let view = FeedUpdate {
            record: Arc::new(follower.record().clone()),
            groups: Arc::default(),
            changes: Arc::default(),
            hits: None,
            is_searching: false,
            panes: HashMap::new(),
            overlaps: Vec::new(),
        };
        Ok(Self {
            journal,
            follower,
            grouper: Grouper::default(),
            change_grouper: ChangeGrouper::default(),
            merged: None,
            wants: FeedRequest::default(),
            panes: HashMap::new(),
            search: None,
            overlaps_checked: None,
            is_behind: false,
            view,
        })
    }

    fn advance(&mut self, wants: FeedRequest) -> Result<bool> {
        let is_first = self.overlaps_checked.is_none();
        let regroups = wants.likeness != self.wants.likeness;
        if regroups {
            self.grouper = Grouper::by(wants.likeness);
            self.panes.clear();
        }
        let is_new_search = wants.search != self.wants.search;
        self.wants = wants;
        self.is_behind = false;
        // Events are read before output, so a node that has ended has all its output on disk.
        let has_events = self.follower.poll()? || is_first || regroups;
        if has_events {
            // A plan has taken on more nodes.
            self.merged.take_if(|_| self.view.record.nodes.len() != self.follower.record().nodes.len());
            self.view.record = Arc::new(self.follower.record().clone());
            self.view.groups = Arc::new(self.grouper.groups(&self.journal, &self.view.record));
            if self.view.record.only_applies() || self.view.record.only_asks() {
                self.view.changes = Arc::new(self.change_grouper.groups(&self.journal, &self.view.record));
            }
        }
        Ok(has_events | self.check_overlaps() | self.search() | self.read_panes() | self.merge(is_new_search))
    }

    fn merge(&mut self, is_new_search: bool) -> bool {
        if self.wants.focus != Some(ALL_NODES) {
            self.view.panes.remove(&ALL_NODES);
            return false;
        }
        let merged = self.merged.get_or_insert_with(|| MergedOutput::new(&self.journal, &self.view.record));
        let has_changed =
            merged.advance(&self.view.record) || is_new_search || !self.view.panes.contains_key(&ALL_NODES);
        self.is_behind |= merged.is_behind;
        if has_changed {
            let mut text = merged.text();
            self.find_hits(&mut text);
            self.view.panes.insert(ALL_NODES, Arc::new(text));
        }
        has_changed
    }

    fn find_hits(&self, text: &mut PaneText) {
        if let Some(hunt) = &self.search {
            text.hits = (0..text.lines.len()).filter(|&line| hunt.pattern.is_match(&text.lines[line].text)).collect();
        }
    }

    fn check_overlaps(&mut self) -> bool {
        let is_live = self.view.record.is_live();
        if is_live && self.overlaps_checked.is_some_and(|at| at.elapsed() < OVERLAP_INTERVAL) {
            return false;
        }
        self.overlaps_checked = Some(Instant::now());
        let overlaps = if is_live { self.view.record.overlaps(&self.journal) } else { Vec::new() };
        let overlaps: Vec<String> = overlaps.into_iter().map(|(_, warning)| warning).collect();
        std::mem::replace(&mut self.view.overlaps, overlaps) != self.view.overlaps
    }

    fn search(&mut self) -> bool {
        let record = &self.view.record;
        let text = &self.wants.search;
        if self.search.as_ref().is_none_or(|hunt| hunt.text != *text || hunt.counts.len() != record.nodes.len()) {
            self.search = SearchBox::pattern(text).map(|pattern| Hunt {
                text: text.clone(),
                pattern,
                matchers: (0..record.nodes.len())
                    .map(|node| Some(Matcher::new(&self.journal, record.id, node)))
                    .collect(),
                counts: vec![0; record.nodes.len()],
                next: 0,
            });
        }
        let is_searching = self.search.as_mut().is_some_and(|hunt| !hunt.advance(record));
        let hits = self.search.as_ref().map(|hunt| (hunt.text.clone(), Arc::new(hunt.counts.clone())));
        let has_changed = hits != self.view.hits || is_searching != self.view.is_searching;
        self.view.hits = hits;
        self.view.is_searching = is_searching;
        has_changed
    }

    fn read_panes(&mut self) -> bool {
        let wanted: Vec<usize> = self
            .wants
            .panes
            .iter()
            .copied()
            .filter(|&node| node < self.view.record.nodes.len() || node == PLAN_LOG)
            .collect();
        self.panes.retain(|node, _| wanted.contains(node));
        self.view.panes.retain(|node, _| wanted.contains(node) || *node == ALL_NODES);
        let mut has_changed = false;
        for node in wanted {
            if let Some(text) = self.read_pane(node) {
                self.view.panes.insert(node, Arc::new(text));
                has_changed = true;
            }
        }
        has_changed
    }

    /// `None` if nothing has changed.
    fn read_pane(&mut self, node: usize) -> Option<PaneText> {
        let id = self.view.record.id;
        let state = self.view.record.nodes.get(node);
        let ending = state.and_then(|state| state.ending.clone());
        let has_output = ending.is_some() && state.is_some_and(|state| state.started.is_some());
        let majority =
            self.view.groups.first().filter(|nodes| self.wants.diffs && has_output && !nodes.contains(&node));
        let majority = majority.map(|nodes| nodes[0]);
        let budget = if self.wants.focus == Some(node) { FOCUSED_BUDGET } else { GLANCE_BUDGET };
        self.panes.retain(|other, source| *other != node || source.budget == budget);
        let source = self.panes.entry(node).or_insert_with(|| {
            let reader = OutputReader::new(&self.journal, id, node);
            Source { reader, scrollback: Scrollback::new(budget), budget, made_from: None }
        });
        let read = source.reader.read_some(READ_SLICE, |kind, bytes| source.scrollback.feed(kind, bytes));
        self.is_behind |= read.as_ref().is_ok_and(|size| *size >= READ_SLICE);
        let has_ended = if node == PLAN_LOG { !self.view.record.is_live() } else { ending.is_some() };
        let made_from = Some((has_ended, majority, self.wants.search.clone()));
        if std::mem::replace(&mut source.made_from, made_from) == source.made_from && !matches!(read, Ok(1..)) {
            return None;
        }
        let mut text = match (read, majority) {
            (Err(problem), _) if node == PLAN_LOG => {
                let steps = self.view.record.header.steps.iter().zip(1..);
                let steps = steps.map(|(step, number)| note(format!("step {number}: {} {}", step.action, step.object)));
                PaneText { lines: steps.chain([note(problem.cause)]).collect(), ..PaneText::default() }
            }
            (Err(problem), _) => PaneText { lines: vec![note(problem.cause)], ..PaneText::default() },
            (_, Some(majority)) => PaneText {
                lines: diff(groups::diff(&self.journal, &self.view.record, majority, node, self.wants.likeness)),
                is_diff: true,
                ..PaneText::default()
            },
            _ => PaneText {
                lines: source.scrollback.lines(),
                dropped: source.scrollback.dropped(),
                ..PaneText::default()
            },
        };
        if node == PLAN_LOG && self.view.record.plan_end == Some(Ok(())) {
            let result = results::plan_result(&self.journal, &self.view.record).filter(|result| !result.is_null());
            text.lines.extend(
                result.map(|result| note(format!("returned {}", crate::text::fit(&result.to_string(), 4_000)))),
            );
        }
        self.find_hits(&mut text);
        if ending.as_ref().is_some_and(|ending| ending.outcome != Outcome::Ok || text.lines.is_empty()) {
            text.lines.push(note(results::describe(ending.as_deref())));
        }
        Some(text)
    }
}

impl Hunt {
    /// Says whether it has been round all the nodes.
    fn advance(&mut self, record: &RunRecord) -> bool {
        let began = Instant::now();
        for node in std::mem::take(&mut self.next)..record.nodes.len() {
            if began.elapsed() > SEARCH_SLICE {
                self.next = node;
                return false;
            }
            let state = &record.nodes[node];
            if let Some(matcher) = self.matchers[node].as_mut().filter(|_| state.started.is_some()) {
                self.counts[node] = matcher.count(&self.pattern);
                self.matchers[node].take_if(|_| state.ending.is_some());
            }
        }
        true
    }
}

fn note(text: String) -> Arc<OutputLine> {
    Arc::new(OutputLine { source: Frame::Note, text: crate::text::safe_line(&text).into_owned(), pens: Vec::new() })
}

fn diff(changes: Result<Vec<DiffLine>>) -> Vec<Arc<OutputLine>> {
    const RED: u8 = 1;
    const GREEN: u8 = 2;
    let shown = |change: DiffLine| {
        let colour = match change {
            DiffLine::Removed(_) => Some(Colour::Indexed(RED)),
            DiffLine::Added(_) => Some(Colour::Indexed(GREEN)),
            DiffLine::Same(_) | DiffLine::Place(_) => None,
        };
        let pen = Pen { foreground: colour, dim: colour.is_none(), ..Pen::default() };
        Arc::new(OutputLine { source: Frame::Stdout, text: change.to_string(), pens: vec![(0, pen)] })
    };
    match changes {
        Ok(changes) if changes.is_empty() => vec![note("the text is the same as the majority's".into())],
        Ok(changes) => changes.into_iter().map(shown).collect(),
        Err(problem) => vec![note(problem.cause)],
    }
}
