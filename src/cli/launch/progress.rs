//! Says what a run is doing while it goes.

use std::collections::{HashMap, HashSet};
use std::io::{IsTerminal, Write, stderr};
use std::time::{Duration, Instant};

use crate::cli::{Format, output};
use crate::problem::Result;
use crate::run::journal::output::{Frame, OutputReader, PLAN_LOG};
use crate::run::journal::{BatchWait, Follower, Journal, RunId, RunRecord};
use crate::run::scrollback::{OutputLine, Printer};
use crate::run::{Outcome, StopLevel, results};
use crate::text;

pub const INTERVAL: Duration = Duration::from_millis(100);
const OVERLAP_INTERVAL: Duration = Duration::from_secs(2);

pub struct ProgressReporter {
    journal: Journal,
    /// Where lines of output go, if they are wanted as they come.
    stream_to: Option<Box<dyn Write + Send>>,
    streams: HashMap<usize, (OutputReader, Printer)>,
    /// What an evaluated plan says, and its steps.
    plan_log: Option<(OutputReader, Printer)>,
    is_told: Vec<bool>,
    batches_told: usize,
    waiting: Option<BatchWait>,
    stage: Option<StopLevel>,
    is_halted: bool,
    overlaps: HashSet<RunId>,
    overlaps_checked: Instant,
    /// The line that is redrawn in place, where stderr is a terminal.
    status: Option<String>,
    /// Failures not yet told, where the results will list them on the same terminal. Only a gate needs them sooner.
    held_failures: Option<Vec<String>>,
}

impl ProgressReporter {
    /// Nodes that have ended in `so_far` are not told of again.
    pub fn new(journal: Journal, so_far: &RunRecord, streams: bool, format: Format) -> Self {
        let out: Box<dyn Write + Send> = if format == Format::Table {
            Box::new(output::stdout())
        } else {
            Box::new(std::io::BufWriter::new(stderr()))
        };
        let shares_terminal = format == Format::Table && stderr().is_terminal() && std::io::stdout().is_terminal();
        Self {
            held_failures: shares_terminal.then(Vec::new),
            plan_log: so_far
                .is_evaluated()
                .then(|| (OutputReader::new(&journal, so_far.id, PLAN_LOG), Printer::default())),
            overlaps: so_far.overlaps(&journal).into_iter().map(|(id, _)| id).collect(),
            journal,
            stream_to: streams.then_some(out),
            streams: HashMap::new(),
            is_told: so_far.nodes.iter().map(|node| node.ending.is_some()).collect(),
            batches_told: so_far.batches.len() - usize::from(so_far.batch.is_some()),
            waiting: None,
            stage: None,
            is_halted: false,
            overlaps_checked: Instant::now(),
            status: stderr().is_terminal().then(String::new),
        }
    }

    pub fn tell(&mut self, record: &RunRecord) {
        self.is_told.resize(record.nodes.len(), false);
        if let Some((mut reader, mut printer)) = self.plan_log.take() {
            let _ = reader.read(|kind, bytes| printer.feed(kind, bytes, &mut |line| self.say(&line.text)));
            self.plan_log = Some((reader, printer));
        }
        for node in results::completion_order(record) {
            if record.nodes[node].started.is_some() && !self.is_told[node] {
                self.tell_node(record, node);
            }
        }
        if record.waiting == Some(BatchWait::Gate) {
            for failure in self.held_failures.as_mut().map(std::mem::take).unwrap_or_default() {
                self.say(&format!("so far: {failure}"));
            }
        }
        self.tell_run(record);
        if self.overlaps_checked.elapsed() > OVERLAP_INTERVAL {
            self.overlaps_checked = Instant::now();
            for (id, warning) in record.overlaps(&self.journal) {
                if self.overlaps.insert(id) {
                    self.say(&format!("warning: {warning}"));
                }
            }
        }
        self.show_status(if record.is_live() && record.waiting != Some(BatchWait::Gate) {
            status(record)
        } else {
            String::new()
        });
    }

    /// Follows a run that another process is making, to its end.
    pub async fn follow(mut self, follower: &mut Follower) -> Result<()> {
        loop {
            self.tell(follower.record());
            if !follower.record().is_live() {
                return Ok(());
            }
            tokio::time::sleep(INTERVAL).await;
            follower.poll()?;
        }
    }

    fn tell_node(&mut self, record: &RunRecord, node: usize) {
        let ending = record.nodes[node].ending.as_deref();
        if self.stream_to.is_some() {
            self.stream(record, node, ending.is_some());
        }
        self.is_told[node] = ending.is_some();
        if ending.is_some_and(|ending| ending.outcome.is_failure()) {
            let failure = format!("{}  {}", record.name(node), results::describe(ending));
            match &mut self.held_failures {
                Some(held) => held.push(failure),
                None => self.say(&failure),
            }
        }
    }

    fn stream(&mut self, record: &RunRecord, node: usize, has_ended: bool) {
        let fresh = || (OutputReader::new(&self.journal, record.id, node), Printer::default());
        let (mut reader, mut printer) = self.streams.remove(&node).unwrap_or_else(fresh);
        let name = text::safe_line(record.name(node));
        let mut print = |line: OutputLine| {
            let label = match line.source {
                Frame::Stdout => "out",
                Frame::Stderr => "err",
                _ => "note",
            };
            self.show_status(String::new());
            // A reader that has gone must not disturb the run.
            let _ = self.stream_to.as_mut().map(|out| writeln!(out, "[{name}] {label}: {}", line.text));
        };
        let _ = reader.read(|kind, bytes| printer.feed(kind, bytes, &mut print));
        if has_ended {
            printer.finish(&mut print);
        } else {
            self.streams.insert(node, (reader, printer));
        }
        let _ = self.stream_to.as_mut().map(Write::flush);
    }

    fn tell_run(&mut self, record: &RunRecord) {
        let begun = record.batches.iter().skip(std::mem::replace(&mut self.batches_told, record.batches.len()));
        for batch in begun.filter(|batch| batch.of > 1 || record.rollout.canary > 0) {
            let from =
                if batch.step > 0 { format!(", at step {}", batch.step.saturating_add(1)) } else { String::new() };
            self.say(&format!("starting {batch}{from}"));
        }
        if std::mem::replace(&mut self.waiting, record.waiting) != record.waiting
            && let Some(BatchWait::Until(_)) = record.waiting
        {
            self.say(&format!("pausing for {}", text::duration(record.rollout.pause_seconds)));
        }
        if let Some(why) = &record.halted
            && !std::mem::replace(&mut self.is_halted, true)
        {
            self.say(&format!("halted: {why}"));
        }
        if let Some((stage, why)) = &record.stopping
            && self.stage.replace(*stage) != Some(*stage)
        {
            let next = match stage {
                StopLevel::Drain if record.is_live() => ". Ctrl-C again sends TERM to running commands.",
                StopLevel::Term if record.is_live() => ". Ctrl-C again sends KILL.",
                _ => "",
            };
            self.say(&format!("{why}: {}{next}", stage.effect()));
        }
    }

    fn say(&mut self, line: &str) {
        self.show_status(String::new());
        output::note(text::safe_line(line));
    }

    fn show_status(&mut self, line: String) {
        if let Some(shown) = self.status.as_mut().filter(|shown| **shown != line) {
            let width = crossterm::terminal::size().map_or(80, |(columns, _)| usize::from(columns));
            let _ = write!(stderr(), "\r\x1b[K{}", text::fit(&line, width.saturating_sub(1)));
            *shown = line;
        }
    }
}

fn status(record: &RunRecord) -> String {
    let running = record.positions(|node| node.is_in_step());
    let done = record.nodes.iter().filter(|node| node.ending.is_some()).count();
    let failed = record.positions(|node| node.outcome().is_some_and(Outcome::is_failure));
    let mut line = format!("run {}: {done}/{} done", record.id, record.nodes.len());
    if !failed.is_empty() {
        let names = text::fold_names(failed.iter().map(|&node| record.name(node))).join(", ");
        line += &format!(", {} ({})", text::count_of(failed.len(), "failure"), text::fit(&names, 30));
    }
    line += &format!(", {} running", running.len());
    if let Some(&node) = running.first() {
        line += &format!(": {} {}", record.name(node), record.nodes[node].phase.as_deref().unwrap_or_default());
    }
    line
}
