//! Appends to a run's events.

use std::fs::{self, DirBuilder, File, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, FileExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use jiff::Timestamp;

use super::chain::ChainHead;
use super::event::{Header, JournalEntry, JournalEvent};
use super::output::Recorder;
use super::{EVENTS, Journal, OUTPUT, RunId, RunRecord, Sharing};
use crate::problem::{Problem, Result, ResultExt};

pub struct Writer {
    journal: Journal,
    id: RunId,
    file: File,
    state: Mutex<State>,
    /// How much of the file is known to be on the disk.
    synced: AtomicU64,
    /// The kernel reports a failed sync only once.
    sync_fault: OnceLock<Problem>,
}

struct State {
    length: u64,
    /// Lines that the disk has refused so far. They go first, if it ever has room again.
    unwritten: Vec<u8>,
    record: RunRecord,
}

impl Writer {
    pub fn create(journal: &Journal, header: Header) -> Result<Self> {
        let refusal = |error: io::Error| {
            Problem::failed(format!("cannot record the run in {}: {error}", journal.folder.display()))
                .next("Nothing was started. Free some space there, or correct its permissions.")
        };
        let id = claim_number(journal).map_err(refusal)?;
        let folder = journal.run_folder(id);
        let (line, head) = ChainHead::before_header(id).seal(as_json(&header)?);
        let file = begin(&folder, journal.sharing, &line).map_err(|error| {
            let _ = fs::remove_dir_all(&folder);
            refusal(error)
        })?;
        Ok(Self::of(journal, file, line.len() as u64, RunRecord::new(id, header, Some(head))))
    }

    /// Takes over a run that nobody is writing.
    pub fn reopen(journal: &Journal, id: RunId) -> Result<Self> {
        let doing = format!("cannot reopen run {id}");
        let file = File::options().write(true).open(journal.events_path(id)).or_failed(&doing)?;
        // Readers hold the lock for an instant, to see whether it is free.
        let is_locked =
            (0..20).any(|_| file.try_lock().map_err(|_| std::thread::sleep(Duration::from_millis(5))).is_ok());
        if !is_locked {
            return Err(Problem::refused(format!("run {id} is still going")).next("Wait for it to end."));
        }
        let follower = journal.follow(id)?;
        let length = follower.offset();
        file.set_len(length).or_failed(&doing)?;
        Ok(Self::of(journal, file, length, follower.into_record()))
    }

    fn of(journal: &Journal, file: File, length: u64, record: RunRecord) -> Self {
        let id = record.id;
        let state = Mutex::new(State { length, unwritten: Vec::new(), record });
        Self { journal: journal.clone(), id, file, state, synced: length.into(), sync_fault: OnceLock::new() }
    }

    pub fn id(&self) -> RunId {
        self.id
    }

    /// Records what is about to be done. If that fails it must not be done, so the event is forgotten.
    pub fn intend(&self, event: JournalEvent) -> Result<()> {
        self.state().append(&self.file, event, false)
    }

    /// Records what has happened. It is remembered even if the disk refuses it.
    pub fn note(&self, event: JournalEvent) {
        let _ = self.state().append(&self.file, event, true);
    }

    pub fn record(&self) -> RunRecord {
        self.state().record.clone()
    }

    pub fn is_live(&self) -> bool {
        self.state().record.is_live()
    }

    pub fn recorder(&self, node: usize, limit: u64) -> Recorder {
        Recorder::new(self.journal.output_path(self.id, node), limit, self.journal.sharing == Sharing::Everything)
    }

    /// Records the end and lets go of the run. Fails if any event is missing from the disk.
    pub fn finish(&self) -> Result<()> {
        let mut state = self.state();
        let written = state.append(&self.file, JournalEvent::Finished, true);
        let _ = self.file.unlock();
        written
    }

    /// Blocks until the events so far would survive a power cut. Nodes go on writing meanwhile.
    pub fn sync(&self) -> Result<()> {
        let length = self.state().length;
        if self.synced.load(Ordering::Relaxed) < length {
            match self.file.sync_data().or_failed("cannot write to the journal") {
                Ok(()) => _ = self.synced.fetch_max(length, Ordering::Relaxed),
                Err(fault) => _ = self.sync_fault.set(fault),
            }
        }
        self.sync_fault.get().cloned().map_or(Ok(()), Err)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Writer {
    /// Closing the file is not enough while a child that has forked, and not yet started its program, shares it.
    fn drop(&mut self) {
        let _ = self.file.unlock();
    }
}

impl State {
    fn append(&mut self, file: &File, event: JournalEvent, has_happened: bool) -> Result<()> {
        let entry = JournalEntry { at: Timestamp::now(), event };
        let backlog = self.unwritten.len();
        let head = self.record.head.clone().unwrap_or_else(|| ChainHead::before_header(self.record.id));
        let (line, head) = head.seal(as_json(&entry)?);
        self.unwritten.extend(line);
        // A failed write is overwritten by the next, which begins with the same whole lines.
        let written = file.write_all_at(&self.unwritten, self.length);
        match written {
            Ok(()) => self.length += std::mem::take(&mut self.unwritten).len() as u64,
            Err(_) if has_happened => {}
            Err(_) => self.unwritten.truncate(backlog),
        }
        if written.is_ok() || has_happened {
            self.record.apply(entry);
            self.record.head = Some(head);
        }
        written.or_failed("cannot write to the journal")
    }
}

fn as_json(value: &impl serde::Serialize) -> Result<Vec<u8>> {
    serde_json::to_vec(value).or_failed("cannot record the run")
}

/// Making a folder is atomic, so two people never get one number.
fn claim_number(journal: &Journal) -> io::Result<RunId> {
    if journal.sharing == Sharing::Nothing {
        DirBuilder::new().recursive(true).mode(0o700).create(&journal.folder)?;
    } else if journal
        .folder
        .metadata()
        .map(|about| about.permissions().mode())
        .map(|mode| mode & 0o022 != 0 && mode & 0o1000 == 0)?
    {
        return Err(io::Error::other("others could replace runs in it, because it lacks the sticky bit (chmod +t)"));
    }
    let mut id = journal.counted_to().map_err(|problem| io::Error::other(problem.cause))?;
    loop {
        id += 1;
        match DirBuilder::new().mode(0o700).create(journal.run_folder(id)) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            made => return made.map(|()| id),
        }
    }
}

/// Modes are set outright, so that a strict umask cannot hide a run nor a lax one expose it.
fn begin(folder: &Path, sharing: Sharing, header: &[u8]) -> io::Result<File> {
    let mode =
        |is_shared, shared_mode: u32| Permissions::from_mode(if is_shared { shared_mode } else { shared_mode & 0o700 });
    fs::create_dir(folder.join(OUTPUT))?;
    fs::set_permissions(folder.join(OUTPUT), mode(sharing == Sharing::Everything, 0o755))?;
    let file = File::options().write(true).create_new(true).mode(0o600).open(folder.join(EVENTS))?;
    file.set_permissions(mode(sharing != Sharing::Nothing, 0o644))?;
    file.lock()?;
    file.write_all_at(header, 0)?;
    fs::set_permissions(folder, mode(sharing != Sharing::Nothing, 0o755))?;
    file.sync_all()?;
    // The run's folder, the journal's and the state folder may all be new. Not every file system can sync a folder.
    for folder in folder.ancestors().take(4) {
        _ = File::open(folder).and_then(|folder| folder.sync_all());
    }
    Ok(file)
}
