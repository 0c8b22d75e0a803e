//! Checks runs against their own hashes, and against the heads that went to syslog. It never uses the index.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Seek, SeekFrom};

use aws_lc_rs::digest;
use regex::bytes::Regex;
use serde::Serialize;

use super::event::{Header, JournalEntry, JournalEvent, OutputPart};
use super::follower::whole_line;
use super::output::PLAN_LOG;
use super::{ChainHead, Journal, OUTPUT, PRUNED, RunId, Sharing, has_writer, open_regular};
use crate::problem::{Result, ResultExt};

/// Above what any logger keeps of a line.
const LONGEST_LOG_LINE: u64 = 64 << 10;
/// A stray folder with a huge number must not make a row for each number below it.
const LONGEST_GAP: RunId = 100_000;

/// Worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "lowercase")]
pub enum Integrity {
    Missing,
    Rewritten,
    Changed,
    Cut,
    Unreadable,
    #[strum(serialize = "not chained")]
    NotChained,
    /// Syslog too has its start and no end.
    Interrupted,
    Pruned,
    Running,
    Intact,
}

impl Integrity {
    pub fn is_suspect(self) -> bool {
        self <= Self::Unreadable
    }
}

pub struct Verification {
    pub id: RunId,
    pub integrity: Integrity,
    pub findings: Vec<String>,
}

impl Verification {
    fn find(&mut self, integrity: Integrity, finding: impl Into<String>) {
        self.integrity = self.integrity.min(integrity);
        self.findings.push(finding.into());
    }
}

/// What syslog says of each run.
#[derive(Default)]
pub struct LoggedRuns(BTreeMap<RunId, LoggedRun>);

#[derive(Default)]
struct LoggedRun {
    heads: Vec<String>,
    has_ended: bool,
    is_pruned: bool,
}

impl LoggedRuns {
    /// Each user's private journal has numbers of its own, so for one of those only `user`'s lines count.
    pub fn read(log: impl Read, journal: &Journal, user: &str) -> io::Result<Self> {
        let pattern =
            r#"(?-u)^[^"]*?\brun=(\d+) user=([^"]+?) (started|resumed|ended|pruned)\b(?:[^"]*? head=([0-9a-f]{64}))?"#;
        let pattern = Regex::new(pattern).map_err(io::Error::other)?;
        let mut runs = Self::default();
        let mut log = BufReader::new(log);
        let mut line = Vec::new();
        while log.by_ref().take(LONGEST_LOG_LINE).read_until(b'\n', &mut line)? > 0 {
            if let Some(found) = pattern.captures(&line)
                && (journal.sharing != Sharing::Nothing || &found[2] == user.as_bytes())
                && let Ok(id) = String::from_utf8_lossy(&found[1]).parse()
            {
                let run = runs.0.entry(id).or_default();
                run.heads.extend(found.get(4).map(|head| String::from_utf8_lossy(head.as_bytes()).into_owned()));
                run.is_pruned = &found[3] == b"pruned";
                run.has_ended = &found[3] == b"ended";
            }
            line.clear();
        }
        Ok(runs)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl Journal {
    /// Oldest first. With no `wanted`, every run that is there, or should be.
    pub fn verify(&self, wanted: &[RunId], log: Option<&LoggedRuns>) -> Result<Vec<Verification>> {
        let mut ids: BTreeSet<RunId> = wanted.iter().copied().collect();
        if wanted.is_empty() {
            ids.extend(self.ids()?);
            ids.extend(log.iter().flat_map(|log| &log.0).filter(|(_, run)| !run.heads.is_empty()).map(|(id, _)| id));
        }
        let mut all = Vec::new();
        let mut last_chained = None;
        for id in ids {
            // Earlier releases left gaps when they pruned.
            if let Some(last) = last_chained.filter(|last| wanted.is_empty() && id - last <= LONGEST_GAP) {
                all.extend((last + 1..id).map(|gone| self.verify_run(gone, log, true)));
            }
            let run = self.verify_run(id, log, last_chained.is_some());
            let is_there = !matches!(run.integrity, Integrity::NotChained | Integrity::Missing | Integrity::Pruned);
            last_chained = (is_there || last_chained.is_some()).then_some(id);
            all.push(run);
        }
        Ok(all)
    }

    fn verify_run(&self, id: RunId, log: Option<&LoggedRuns>, follows_a_chain: bool) -> Verification {
        let mut run = Verification { id, integrity: Integrity::Intact, findings: Vec::new() };
        let logged = log.and_then(|log| log.0.get(&id));
        if self.events_path(id).symlink_metadata().is_err_and(|error| error.kind() == ErrorKind::NotFound) {
            let folder = self.run_folder(id);
            // The first release left no mark when it pruned.
            let looks_pruned =
                folder.join(PRUNED).exists() || (!follows_a_chain && folder.exists() && !folder.join(OUTPUT).exists());
            match logged.map_or(looks_pruned, |logged| logged.is_pruned) {
                true => run.integrity = Integrity::Pruned,
                false if logged.is_some() => run.find(Integrity::Missing, "syslog has it, and the journal does not"),
                false => run.find(Integrity::Missing, "its events are gone"),
            }
        } else if let Err(problem) = self.verify_files(&mut run, logged) {
            run.find(Integrity::Unreadable, problem.cause);
        }
        if log.is_some() && logged.is_none() && run.integrity == Integrity::Intact {
            run.findings.push("it is not in these syslog lines".into());
        }
        run
    }

    fn verify_files(&self, run: &mut Verification, logged: Option<&LoggedRun>) -> Result<()> {
        let file = open_regular(&self.events_path(run.id)).or_failed("cannot read its events")?;
        let is_live = has_writer(&file);
        let length = file.metadata().or_failed("cannot read its events")?.len();
        let events = Events::read(run, &mut BufReader::new(file))?;
        if logged.is_some_and(|logged| logged.heads.iter().any(|head| !events.heads.contains(head))) {
            let is_only_short = logged.is_some_and(|logged| events.heads.contains(&logged.heads[0]));
            match is_only_short && !events.is_finished {
                true => run.find(Integrity::Cut, "syslog has its end, and the journal does not"),
                false => run.find(Integrity::Rewritten, "it does not have the head that went to syslog"),
            }
        }
        let logged_end = logged.filter(|logged| logged.has_ended).and_then(|logged| logged.heads.last());
        if logged_end.is_some_and(|end| events.heads.contains(end) && events.last_head.as_ref() != Some(end)) {
            run.find(Integrity::Changed, "it goes on past the end that syslog has");
        }
        if !events.is_chained {
            run.integrity = run.integrity.min(Integrity::NotChained);
            return Ok(());
        }
        if is_live {
            run.integrity = run.integrity.min(Integrity::Running);
        } else if !events.is_finished && logged.is_some_and(|logged| !logged.has_ended) {
            run.integrity = run.integrity.min(Integrity::Interrupted);
        } else if !events.is_finished {
            run.find(Integrity::Cut, "its events stop before its end: they were cut, or pupdeck was killed");
        } else if length > events.length {
            run.find(Integrity::Changed, "text was added after its last event");
        }
        self.verify_outputs(run, &events, is_live);
        Ok(())
    }

    fn verify_outputs(&self, run: &mut Verification, events: &Events, is_live: bool) {
        let plan = events.is_evaluated.then_some((PLAN_LOG, "the plan"));
        for (node, name) in events.names.iter().map(String::as_str).enumerate().chain(plan) {
            let parts = events.outputs.get(&node).map_or(&[][..], Vec::as_slice);
            let may_go_on = is_live || events.in_step.contains(&node);
            match self.verify_output(run.id, node, parts, may_go_on) {
                Ok(None) => {}
                Ok(Some((integrity, what))) => run.find(integrity, format!("the output of {name} {what}")),
                Err(error) if error.kind() == ErrorKind::NotFound && parts.is_empty() => {}
                Err(error) if error.kind() == ErrorKind::NotFound => {
                    run.find(Integrity::Missing, format!("the output of {name} is gone"));
                }
                Err(error) if error.kind() == ErrorKind::PermissionDenied && !self.is_own(run.id) => {
                    return run.findings.push("its output is private, and was not checked".into());
                }
                Err(error) => run.find(Integrity::Unreadable, format!("the output of {name}: {error}")),
            }
        }
    }

    /// A step that never ended has no hash, so what it printed cannot be checked.
    fn verify_output(
        &self,
        id: RunId,
        node: usize,
        parts: &[OutputPart],
        may_go_on: bool,
    ) -> io::Result<Option<(Integrity, &'static str)>> {
        let mut file = open_regular(&self.output_path(id, node))?;
        let length = file.metadata()?.len();
        for OutputPart { start, end, sha256 } in parts {
            if length < *end {
                return Ok(Some((Integrity::Cut, "was cut")));
            }
            file.seek(SeekFrom::Start(*start))?;
            let mut part = BufReader::new(Read::by_ref(&mut file).take(end.saturating_sub(*start)));
            let mut hash = digest::Context::new(&digest::SHA256);
            while let chunk @ [_, ..] = part.fill_buf()? {
                hash.update(chunk);
                let size = chunk.len();
                part.consume(size);
            }
            if hex::encode(hash.finish()) != *sha256 {
                return Ok(Some((Integrity::Changed, "was changed")));
            }
        }
        let is_longer = length > parts.last().map_or(0, |part| part.end) && !may_go_on;
        Ok(is_longer.then_some((Integrity::Changed, "was added to")))
    }
}

/// What one pass over a run's events finds.
#[derive(Default)]
struct Events {
    is_chained: bool,
    is_finished: bool,
    is_evaluated: bool,
    /// Of the whole lines.
    length: u64,
    names: Vec<String>,
    heads: HashSet<String>,
    last_head: Option<String>,
    outputs: BTreeMap<usize, Vec<OutputPart>>,
    /// The nodes whose latest step never ended.
    in_step: HashSet<usize>,
}

impl Events {
    fn read(run: &mut Verification, file: &mut BufReader<std::fs::File>) -> Result<Self> {
        let mut events = Self::default();
        let mut before = Some(ChainHead::before_header(run.id));
        let mut is_resumed = false;
        let mut number = 0;
        while let Some(line) = whole_line(file)? {
            number += 1;
            events.length += line.len() as u64;
            let sealed = ChainHead::of_line(&line);
            if number == 1 {
                events.is_chained = sealed.is_some();
                let header: Header = serde_json::from_slice(&line).or_failed("its header is damaged")?;
                if header.version > 1 && !events.is_chained {
                    run.find(Integrity::Changed, "its hashes were taken out");
                }
                events.is_evaluated = header.evaluated.is_some();
                events.in_step.extend(events.is_evaluated.then_some(PLAN_LOG));
                events.names = header.targets.into_iter().map(|target| target.name).collect();
            } else if let Ok(JournalEntry { event, .. }) = serde_json::from_slice(&line) {
                is_resumed |= matches!(event, JournalEvent::Resumed { .. });
                events.take(event);
            }
            match (&sealed, &before) {
                (Some(_), _) if !events.is_chained && !is_resumed => {
                    events.is_chained = true;
                    run.find(Integrity::Changed, format!("the hashes before line {number} were taken out"));
                }
                (Some((own, covered)), Some(before)) if before.after(covered) != *own => {
                    run.find(Integrity::Changed, format!("line {number} was changed, or a line before it is gone"));
                }
                (None, _) if events.is_chained => run.find(Integrity::Changed, format!("line {number} has no hash")),
                _ => {}
            }
            before = sealed.map(|(own, _)| own);
            events.last_head = before.as_ref().map(|head| head.as_str().to_owned());
            events.heads.extend(events.last_head.clone());
        }
        if number == 0 {
            // Runs of any age have a header.
            events.is_chained = true;
        }
        Ok(events)
    }

    fn take(&mut self, event: JournalEvent) {
        self.is_finished = matches!(event, JournalEvent::Finished);
        match event {
            JournalEvent::StepStarted { node, .. } => _ = self.in_step.insert(node),
            JournalEvent::NodeJoined(target) if !self.names.contains(&target.name) => self.names.push(target.name),
            JournalEvent::Output { node, part } => {
                self.in_step.remove(&node);
                self.outputs.entry(node).or_default().push(part);
            }
            _ => {}
        }
    }
}
