//! Runs on disk. Each has a numbered folder with `events.jsonl` and, in `output/`, a file for each node.
//!
//! The writer holds a lock on the events for as long as it lives, which is how readers tell a live run from one
//! whose process was killed.
//!
//! Start at [`Journal`]. `event.rs` is the format, and `record.rs` adds the events up. Lists go through
//! [`RunIndex`]. `chain.rs` hashes the lines, and `verify.rs` checks them.

mod chain;
mod copy;
mod event;
mod follower;
mod index;
pub mod output;
mod record;
mod summary;
pub mod verify;
mod writer;

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

pub use chain::ChainHead;
pub use event::{
    Batch, BatchWait, CausesAtStart, ErrorExample, EvaluatedPlan, Header, JournalEvent, RecordedCause, VERSION,
};
pub use follower::Follower;
pub use index::RunIndex;
use nix::fcntl::OFlag;
pub use record::{NodeRecord, RunRecord, RunState, tally};
pub use summary::{Recovery, RunSummary};
pub use writer::Writer;

use crate::policy::{Permit, Policy};
use crate::problem::{Problem, Result, ResultExt};

pub type RunId = u64;

const EVENTS: &str = "events.jsonl";
const OUTPUT: &str = "output";
/// An empty file, which is all that is left of a pruned run.
const PRUNED: &str = "pruned";

#[derive(Clone, Debug)]
pub struct Journal {
    folder: PathBuf,
    sharing: Sharing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Sharing {
    Nothing,
    Events,
    Everything,
    /// They are nobody's here, so none can be taken up again.
    Copies,
}

impl Journal {
    /// The policy's shared folder, or else a private one in `state_dir`.
    pub fn new(policy: &Policy, state_dir: &Path) -> Self {
        match policy.shared_journal() {
            Some(shared) => Self {
                folder: shared.folder.clone(),
                sharing: if shared.share_output { Sharing::Everything } else { Sharing::Events },
            },
            None => Self { folder: state_dir.join("runs"), sharing: Sharing::Nothing },
        }
    }

    /// Runs that were copied here from another machine.
    pub fn of_copies(folder: &Path) -> Self {
        Self { folder: folder.into(), sharing: Sharing::Copies }
    }

    pub fn follow(&self, id: RunId) -> Result<Follower> {
        Follower::open(self, id)
    }

    pub fn read(&self, id: RunId) -> Result<RunRecord> {
        self.follow(id).map(Follower::into_record)
    }

    /// The runs that began after this one and can be read, newest first.
    pub fn after(&self, id: RunId) -> Vec<RunRecord> {
        let later = self.ids().unwrap_or_default().into_iter().take_while(|&other| other > id);
        later.filter_map(|id| self.read(id).ok()).collect()
    }

    /// The runs that are going on now, newest first.
    pub fn live(&self) -> Vec<RunRecord> {
        let is_locked = |id: &RunId| open_regular(&self.events_path(*id)).is_ok_and(|file| has_writer(&file));
        let ids = self.ids().unwrap_or_default().into_iter().filter(is_locked);
        ids.filter_map(|id| self.read(id).ok()).filter(RunRecord::is_live).collect()
    }

    /// Whether this process may change the run's files.
    pub fn is_own(&self, id: RunId) -> bool {
        self.sharing != Sharing::Copies
            && self.events_path(id).symlink_metadata().is_ok_and(|about| about.uid() == nix::unistd::getuid().as_raw())
    }

    /// Deletes a finished run. It leaves its folder and a mark, so that its number is neither used again nor found missing.
    pub fn remove(&self, _: &Permit, id: RunId) -> Result<()> {
        let folder = self.run_folder(id);
        let removed = fs::remove_dir_all(folder.join(OUTPUT)).and_then(|()| fs::remove_file(folder.join(EVENTS)));
        removed
            .and_then(|()| File::create_new(folder.join(PRUNED)).map(drop))
            .or_failed(format!("cannot remove {}", folder.display()))
    }

    /// Removes the folders of pruned runs that come before the first run, apart from the newest.
    pub fn tidy(&self, _: &Permit) -> Result<()> {
        let newest = self.counted_to()?;
        for id in self.ids()?.into_iter().rev().take_while(|&id| id < newest) {
            let _ = fs::remove_file(self.run_folder(id).join(PRUNED));
            if fs::remove_dir(self.run_folder(id)).is_err() {
                break;
            }
        }
        Ok(())
    }

    /// This user's latest runs that can be read, newest first.
    pub fn own_latest(&self, most: usize) -> impl Iterator<Item = RunRecord> {
        let own = self.ids().unwrap_or_default().into_iter().filter(|&id| self.is_own(id));
        own.take(most).filter_map(|id| self.read(id).ok())
    }

    /// Newest first.
    fn ids(&self) -> Result<Vec<RunId>> {
        let entries = match fs::read_dir(&self.folder) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries.or_failed(format!("cannot list the runs in {}", self.folder.display()))?,
        };
        let number = |name: &str| name.parse::<RunId>().ok().filter(|id| id.to_string() == name);
        let mut ids: Vec<RunId> = entries.flatten().filter_map(|entry| number(entry.file_name().to_str()?)).collect();
        ids.sort_unstable_by(|a, b| b.cmp(a));
        Ok(ids)
    }

    /// The next run takes the first free number after this. Anybody can add a folder to a shared journal, so one far
    /// beyond any real count is not followed: it could leave no number for the next run.
    fn counted_to(&self) -> Result<RunId> {
        Ok(self.ids()?.into_iter().find(|&id| id <= RunId::from(u32::MAX)).unwrap_or(0))
    }

    fn run_folder(&self, id: RunId) -> PathBuf {
        self.folder.join(id.to_string())
    }

    fn events_path(&self, id: RunId) -> PathBuf {
        self.run_folder(id).join(EVENTS)
    }

    fn output_path(&self, id: RunId, node: usize) -> PathBuf {
        self.run_folder(id).join(OUTPUT).join(node.to_string())
    }
}

/// Others write to a shared journal, so a name in it may be a link or a pipe that would block for ever.
fn open_regular(path: &Path) -> io::Result<File> {
    let file = File::options().read(true).custom_flags((OFlag::O_NOFOLLOW | OFlag::O_NONBLOCK).bits()).open(path)?;
    if file.metadata()?.is_file() { Ok(file) } else { Err(io::Error::other("not a regular file")) }
}

fn has_writer(events: &File) -> bool {
    matches!(events.try_lock_shared().map(|()| events.unlock()), Err(fs::TryLockError::WouldBlock))
}

fn no_such_run(id: RunId) -> Problem {
    Problem::usage(format!("there is no run {id}")).next("`pupdeck runs list` shows the runs.")
}
