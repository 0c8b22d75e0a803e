//! Reads a run's events, and keeps up with them.

use std::fs::File;
use std::io::{BufRead, BufReader, ErrorKind, Read, Seek, SeekFrom};
use std::os::unix::fs::MetadataExt;

use nix::unistd::Uid;
use serde::Deserialize;

use super::event::{Header, VERSION};
use super::{ChainHead, Journal, RunId, RunRecord, has_writer, no_such_run, open_regular};
use crate::policy;
use crate::problem::{Problem, Result, ResultExt};

/// A header of 100,000 targets is about a third of this.
const LONGEST_LINE: u64 = 128 << 20;

pub struct Follower {
    events: BufReader<File>,
    /// The end of the last whole line. What follows is still being written, or was torn by a crash.
    offset: u64,
    record: RunRecord,
}

impl Follower {
    pub(super) fn open(journal: &Journal, id: RunId) -> Result<Self> {
        let path = journal.events_path(id);
        let file = match open_regular(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Err(no_such_run(id)),
            file => file.or_failed(format!("cannot read {}", path.display()))?,
        };
        let mut follower = Self::start(id, file).map_err(|problem| problem.within(path.display()))?;
        follower.poll()?;
        Ok(follower)
    }

    fn start(id: RunId, file: File) -> Result<Self> {
        let owner = file.metadata().or_failed("cannot find its owner")?.uid();
        let mut events = BufReader::new(file);
        let line = whole_line(&mut events)?.ok_or_else(|| Problem::failed("the run's header is incomplete"))?;
        let mut header = parse_header(&line)?;
        // Anybody can write any name into their own file, but only root can give a file away.
        if owner != 0 && nix::unistd::getuid().as_raw() != owner {
            header.user = policy::user_name(Uid::from_raw(owner));
        }
        let head = ChainHead::of_line(&line).map(|(head, _)| head);
        Ok(Self { events, offset: line.len() as u64, record: RunRecord::new(id, header, head) })
    }

    /// Takes in new events, and says whether there were any.
    pub fn poll(&mut self) -> Result<bool> {
        // Asked first: a writer that has gone by now has written all that it ever will.
        let is_written = has_writer(self.events.get_ref());
        let before = self.offset;
        self.events.seek(SeekFrom::Start(before)).or_failed("cannot read the run's events")?;
        while let Some(line) = whole_line(&mut self.events)? {
            self.offset += line.len() as u64;
            self.record.head = ChainHead::of_line(&line).map(|(head, _)| head);
            // A damaged line, or an event of a later release, must not hide the rest.
            if let Ok(entry) = serde_json::from_slice(&line) {
                self.record.apply(entry);
            }
        }
        let has_died = !is_written && self.record.is_live();
        if has_died {
            self.record.abandon();
        }
        Ok(has_died || self.offset != before)
    }

    pub fn record(&self) -> &RunRecord {
        &self.record
    }

    pub fn into_record(self) -> RunRecord {
        self.record
    }

    pub(super) fn offset(&self) -> u64 {
        self.offset
    }
}

pub(super) fn whole_line(events: &mut BufReader<File>) -> Result<Option<Vec<u8>>> {
    let mut line = Vec::new();
    events.take(LONGEST_LINE).read_until(b'\n', &mut line).or_failed("cannot read the run's events")?;
    Ok(line.ends_with(b"\n").then_some(line))
}

fn parse_header(line: &[u8]) -> Result<Header> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }
    match serde_json::from_slice(line).or_failed("not a run's journal")? {
        Versioned { version: ..=VERSION } => serde_json::from_slice(line).or_failed("the run's header is damaged"),
        Versioned { version } => {
            Err(Problem::failed(format!("journal version {version} is newer than this pupdeck reads"))
                .next("Upgrade pupdeck to read it."))
        }
    }
}
