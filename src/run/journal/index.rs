//! The summaries of finished runs, kept so that a list need not read every run again.
//!
//! An entry counts only while its run's file is unchanged, so the index can be deleted at any time. It is one user's
//! own: another's could say anything about any run.

use std::collections::HashMap;
use std::fs::{self, DirBuilder, Metadata};
use std::io::{self, BufRead, BufReader, BufWriter, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde::{Deserialize, Serialize};

use super::{Journal, RunId, RunSummary, open_regular};
use crate::problem::Result;

/// An index of any other version is ignored, and written afresh.
const FIRST_LINE: &str = "pupdeck run index 1";
/// Reading this many runs is about as quick as writing the index again.
const WORTH_SAVING: usize = 100;

/// Cheap to clone. Its methods read files, so they block.
#[derive(Clone)]
pub struct RunIndex {
    journal: Journal,
    /// `None` keeps it in memory only.
    file: Option<PathBuf>,
    known: Arc<Mutex<Option<Known>>>,
}

#[derive(Default)]
struct Known {
    entries: HashMap<RunId, Entry>,
    unsaved: usize,
}

#[derive(Serialize, Deserialize)]
struct Entry(Stamp, Arc<RunSummary>);

/// A file's device, inode, length and time of change. Unlike the time of modification, its owner cannot set that.
#[derive(PartialEq, Serialize, Deserialize)]
struct Stamp(u64, u64, u64, i64, i64);

impl Stamp {
    fn of(file: &Metadata) -> Self {
        Self(file.dev(), file.ino(), file.len(), file.ctime(), file.ctime_nsec())
    }
}

impl RunIndex {
    pub fn new(journal: Journal, file: Option<PathBuf>) -> Self {
        Self { journal, file, known: Arc::default() }
    }

    pub fn journal(&self) -> &Journal {
        &self.journal
    }

    /// Each run, or why it cannot be read, newest first. They are read as they are asked for.
    pub fn runs(&self) -> Result<impl Iterator<Item = Result<Arc<RunSummary>>>> {
        let ids = self.journal.ids()?;
        let at_the_end = std::iter::from_fn(|| {
            self.save();
            None
        });
        Ok(ids.into_iter().filter_map(|id| self.summary(id)).chain(at_the_end))
    }

    /// `None` for a run that was pruned, or is only just being created.
    fn summary(&self, id: RunId) -> Option<Result<Arc<RunSummary>>> {
        let stamp = match self.journal.events_path(id).symlink_metadata() {
            Ok(file) if file.len() == 0 => return None,
            Err(error) if error.kind() == ErrorKind::NotFound => return None,
            file => file.ok().as_ref().map(Stamp::of),
        };
        let mut known = self.lock();
        let known = known.get_or_insert_with(|| self.file.as_deref().and_then(load).unwrap_or_default());
        if let Some(Entry(_, summary)) = known.entries.get(&id).filter(|entry| Some(&entry.0) == stamp.as_ref()) {
            return Some(Ok(summary.clone()));
        }
        let summary = self.journal.read(id).map(|record| Arc::new(RunSummary::of(&record)));
        if let (Ok(summary), Some(stamp)) = (&summary, stamp)
            && !summary.is_live()
        {
            known.entries.insert(id, Entry(stamp, summary.clone()));
            known.unsaved += 1;
        }
        Some(summary)
    }

    fn save(&self) {
        if let (Some(file), Some(known)) = (&self.file, &mut *self.lock())
            && known.unsaved >= WORTH_SAVING
        {
            known.unsaved = 0;
            known.entries.retain(|&id, _| self.journal.events_path(id).exists());
            // Without the file, the next list is only slower.
            let _ = write(file, known);
        }
    }

    fn lock(&self) -> MutexGuard<'_, Option<Known>> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn load(path: &Path) -> Option<Known> {
    let file = open_regular(path).ok()?;
    let about = file.metadata().ok()?;
    if about.uid() != nix::unistd::getuid().as_raw() || about.mode() & 0o022 != 0 {
        return None;
    }
    let mut lines = BufReader::new(file).lines().map_while(io::Result::ok);
    lines.next().filter(|line| line == FIRST_LINE)?;
    let entries = lines.filter_map(|line| serde_json::from_str::<Entry>(&line).ok());
    Some(Known { entries: entries.map(|entry| (entry.1.id, entry)).collect(), unsaved: 0 })
}

fn write(path: &Path, known: &Known) -> io::Result<()> {
    let folder = path.parent().unwrap_or(Path::new("."));
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let mut out = BufWriter::new(tempfile::NamedTempFile::new_in(folder)?);
    writeln!(out, "{FIRST_LINE}")?;
    for entry in known.entries.values() {
        serde_json::to_writer(&mut out, entry)?;
        writeln!(out)?;
    }
    fs::rename(out.into_inner()?.into_temp_path().keep()?, path)
}
