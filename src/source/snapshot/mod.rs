//! Snapshots: a fleet in one SQLite file, and an engine that answers PQL from it as PuppetDB does.
//!
//! Start at [`Snapshot::open`]. `store` writes the file, from [`save`] or from an export `archive`, both in PuppetDB's
//! [`wire`] formats. `engine` turns a query into SQL, and `readers` runs it off the async threads. [`diff`] compares two.

mod archive;
mod attachments;
pub mod diff;
mod engine;
mod history;
mod readers;
pub mod save;
mod store;
pub mod wire;

use std::fmt::Display;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use async_trait::async_trait;
use jiff::Timestamp;
use rusqlite::{Connection, ErrorCode};

use super::{Health, Origin, RowSink, Source};
use crate::pql::Query;
use crate::problem::{Problem, Result, ResultExt};
pub use attachments::{Attachment, Bundle};
use engine::QueryError;
pub use history::HistoryDepth;
use readers::Readers;
pub use store::{Receipt, SnapshotInfo, Store, StoreError};

/// The `source` of an export archive, and of any snapshot that was saved from one.
pub const EXPORT_SOURCE: &str = "a PuppetDB export";

const SQLITE_MAGIC: &[u8] = b"SQLite format 3\0";
const GZIP_MAGIC: &[u8] = b"\x1f\x8b";
const WHAT_OPENS: &str = "Give a file made by `pupdeck snapshot save` or by `puppet db export`.";

pub struct Snapshot {
    readers: Readers,
    path: PathBuf,
    about: SnapshotInfo,
}

impl Snapshot {
    /// Opens a saved snapshot, or imports a PuppetDB export archive. This blocks.
    pub fn open(path: &Path) -> Result<Self> {
        if path.metadata().is_ok_and(|metadata| !metadata.is_file()) {
            return Err(Problem::usage(format!("{} is not a regular file", path.display())).next(WHAT_OPENS));
        }
        let mut start = Vec::new();
        let read = File::open(path).and_then(|file| file.take(SQLITE_MAGIC.len() as u64).read_to_end(&mut start));
        read.or_usage(format!("cannot read {}", path.display())).map_err(|problem| problem.next(WHAT_OPENS))?;
        if start.starts_with(GZIP_MAGIC) {
            return Self::temporary(path, |store| archive::import(path, store)).map(|(snapshot, _)| snapshot);
        }
        if start != SQLITE_MAGIC {
            let fault =
                if start.is_empty() { "is empty" } else { "is neither a snapshot nor a gzipped export archive" };
            return Err(Problem::usage(format!("{} {fault}", path.display())).next(WHAT_OPENS));
        }
        let mut readers = Readers::open(path).map_err(|error| damaged(path, error))?;
        let about = readers.inspect(|db| read_about(db, path))?;
        Ok(Self { readers, path: path.into(), about })
    }

    /// A snapshot that `fill` writes, and the store through which it can still change.
    ///
    /// Its file has no name from the start, so nothing is left behind however the program ends.
    pub fn temporary(name: &Path, fill: impl FnOnce(&mut Store) -> Result<SnapshotInfo>) -> Result<(Self, Store)> {
        let file = tempfile::NamedTempFile::new().or_failed("cannot make a temporary file")?.into_temp_path();
        let readers = Readers::open(&file).map_err(StoreError::from)?;
        let mut store = Store::create(&file)?;
        drop(file);
        let about = fill(&mut store)?;
        store.finish(&about)?;
        Ok((Self { readers, path: name.into(), about }, store))
    }
}

/// Of any format, and whether or not it is whole.
fn is_snapshot(path: &Path) -> bool {
    const APPLICATION_ID_AT: usize = 68;
    let mut header = [0; APPLICATION_ID_AT + 4];
    File::open(path).and_then(|mut file| file.read_exact(&mut header)).is_ok()
        && header.starts_with(SQLITE_MAGIC)
        && header.ends_with(&store::APPLICATION_ID.to_be_bytes())
}

fn read_about(db: &Connection, path: &Path) -> Result<SnapshotInfo> {
    let number = |sql| db.query_row(sql, [], |row| row.get::<_, i32>(0)).map_err(|error| damaged(path, error));
    // A view or a trigger could make a query run anything.
    let has_code = number("select count(*) from sqlite_schema where type in ('view', 'trigger')")? > 0;
    if number("pragma application_id")? != store::APPLICATION_ID || has_code {
        return Err(Problem::usage(format!("{} is a SQLite file, but not a snapshot", path.display())).next(WHAT_OPENS));
    }
    // SQLite itself notices only the loss of a whole page.
    let size = i64::from(number("pragma page_count")?) * i64::from(number("pragma page_size")?);
    if path.metadata().is_ok_and(|file| file.len() < size.unsigned_abs()) {
        return Err(damaged(path, "it has been cut short"));
    }
    let format = number("pragma user_version")?;
    if format > store::FORMAT {
        let cause =
            format!("{} has format {format}, and this pupdeck reads up to format {}", path.display(), store::FORMAT);
        return Err(Problem::usage(cause).next("Open it with a newer pupdeck."));
    }
    let row = db.query_row("select taken, source, scope, masked from about", [], |row| row.try_into());
    let (taken, source, scope, masked): (String, _, _, _) = row.map_err(|error| damaged(path, error))?;
    Ok(SnapshotInfo { taken: taken.parse().map_err(|error| damaged(path, error))?, source, scope, masked })
}

fn damaged(path: &Path, error: impl Display) -> Problem {
    Problem::usage(format!("{} is damaged: {error}", path.display()))
        .next("Copy it again from where it was made, and compare the two files' SHA-256.")
}

#[async_trait]
impl Source for Snapshot {
    fn origin(&self) -> Origin {
        let SnapshotInfo { taken, source, scope, masked } = self.about.clone();
        Origin::Snapshot { path: self.path.clone(), taken, source, scope, masked }
    }

    fn now(&self) -> Timestamp {
        self.about.taken
    }

    async fn stream(&self, query: &Query, row: &mut RowSink<'_>) -> Result<()> {
        self.readers.stream(query, row).await.map_err(|error| match error {
            QueryError::Query(problem) => problem,
            QueryError::Database(error) if !suggests_damage(&error) => {
                Problem::failed(error).within(format!("cannot answer from {}", self.path.display()))
            }
            other => damaged(&self.path, other),
        })
    }

    async fn server_time(&self) -> Result<Timestamp> {
        Ok(self.about.taken)
    }

    async fn health(&self) -> Result<Health> {
        let SnapshotInfo { taken, source, scope, masked } = &self.about;
        let metrics = [
            ("taken", format!("{taken:.0}")),
            ("saved from", source.clone()),
            ("scope", scope.clone()),
            ("secrets", if *masked { "masked" } else { "included" }.into()),
        ];
        Ok(Health {
            version: format!("snapshot, format {}", store::FORMAT),
            metrics: metrics.map(|(label, text)| (label.into(), text.into())).into(),
            notes: vec!["A snapshot has no server, so there is no queue to show.".into()],
            ..Health::default()
        })
    }
}

fn suggests_damage(error: &rusqlite::Error) -> bool {
    use ErrorCode::{CannotOpen, DatabaseBusy, DiskFull, OutOfMemory, SystemIoFailure, TooBig};
    let is_circumstance =
        |code| matches!(code, CannotOpen | DatabaseBusy | DiskFull | OutOfMemory | SystemIoFailure | TooBig);
    !error.sqlite_error_code().is_some_and(is_circumstance) && !error.to_string().contains("integer overflow")
}
