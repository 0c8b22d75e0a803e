//! What an incident's bundle holds beside its snapshot.
//!
//! They are rows of one more table, so a release that knows nothing of them opens the snapshot alone.

use std::fs;
use std::path::Path;

use rusqlite::{Connection, OpenFlags};
use tempfile::TempDir;

use super::{damaged, is_snapshot, read_about};
use crate::problem::{Result, ResultExt};

const TABLE: &str = "create table attachments (run integer, node integer, content blob not null)";

/// The note has no run, and a run's events have no node.
pub struct Attachment {
    run: Option<i64>,
    node: Option<i64>,
    content: Vec<u8>,
}

impl Attachment {
    pub fn note(markdown: String) -> Self {
        Self { run: None, node: None, content: markdown.into_bytes() }
    }

    pub fn events(run: u64, content: Vec<u8>) -> Self {
        Self { run: Some(run.cast_signed()), node: None, content }
    }

    pub fn output(run: u64, node: usize, content: Vec<u8>) -> Self {
        Self { node: Some(node as i64), ..Self::events(run, content) }
    }
}

pub(super) fn store(db: &Connection, attachments: &[Attachment]) -> rusqlite::Result<()> {
    if !attachments.is_empty() {
        db.execute(TABLE, [])?;
    }
    for Attachment { run, node, content } in attachments {
        db.execute("insert into attachments values (?, ?, ?)", (run, node, content))?;
    }
    Ok(())
}

pub struct Bundle {
    /// Laid out as a journal. Its paths are made of numbers alone.
    pub runs: TempDir,
    pub note: String,
}

impl Bundle {
    /// `None` for any other file, which is left for [`Snapshot::open`](super::Snapshot::open) to judge.
    pub fn unpack(path: &Path) -> Result<Option<Self>> {
        if !path.is_file() || !is_snapshot(path) {
            return Ok(None);
        }
        let Ok(db) = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY) else { return Ok(None) };
        if read_about(&db, path).is_err() {
            return Ok(None);
        }
        let Ok(mut query) = db.prepare("select run, node, content from attachments") else { return Ok(None) };
        let unpacking = "cannot unpack the bundle's runs";
        let mut bundle =
            Self { runs: TempDir::with_prefix("pupdeck-bundle-").or_failed(unpacking)?, note: String::new() };
        let rows = query.query_map([], |row| <(Option<i64>, Option<i64>, Vec<u8>)>::try_from(row));
        for row in rows.map_err(|error| damaged(path, error))? {
            let (run, node, content) = row.map_err(|error| damaged(path, error))?;
            let Some(run) = run else {
                bundle.note = String::from_utf8_lossy(&content).into();
                continue;
            };
            let folder = bundle.runs.path().join(run.to_string());
            let file = node.map_or("events.jsonl".into(), |node| format!("output/{node}"));
            fs::create_dir_all(folder.join("output"))
                .and_then(|()| fs::write(folder.join(file), content))
                .or_failed(unpacking)?;
        }
        Ok(Some(bundle))
    }
}
