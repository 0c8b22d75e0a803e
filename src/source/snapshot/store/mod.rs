//! Writes a fleet into a SQLite file, in bounded memory.
//!
//! Start at [`Store`]. It takes PuppetDB's own commands, with a file here for facts, catalogs and reports.

mod catalogs;
mod facts;
mod reports;

use std::collections::HashMap;
use std::path::Path;
use std::time::Duration;

use aws_lc_rs::digest;
use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, Params, params};
use serde_json::value::RawValue;

use crate::problem::{Problem, Result};
pub(super) use facts::encoded_path;

/// `PUPD`, in the file's header.
pub(super) const APPLICATION_ID: i32 = 0x5055_5044;
pub(super) const FORMAT: i32 = 1;

/// The demo's readers and its writer take turns.
pub(super) const LOCK_WAIT: Duration = Duration::from_secs(60);

/// Where a snapshot came from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SnapshotInfo {
    pub taken: Timestamp,
    pub source: String,
    pub scope: String,
    pub masked: bool,
}

/// What PuppetDB adds to a command that it stores.
pub struct Receipt {
    pub time: Timestamp,
    /// Made from the payload when there is none.
    pub hash: Option<String>,
}

impl Receipt {
    pub fn at(time: Timestamp) -> Self {
        Self { time, hash: None }
    }

    fn hash_or(&self, identity: &[&str]) -> String {
        self.hash.clone().unwrap_or_else(|| hash(identity))
    }
}

/// A write that failed.
#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("{0}")]
    Database(#[from] rusqlite::Error),
    #[error("{0}")]
    Payload(#[from] serde_json::Error),
}

impl From<StoreError> for Problem {
    fn from(error: StoreError) -> Self {
        match error {
            StoreError::Database(error) => Self::failed(format!("cannot write the snapshot: {error}"))
                .next("Check the free space where it is written, and in the temporary folder (TMPDIR)."),
            StoreError::Payload(error) => Self::failed(format!("unexpected data: {error}")),
        }
    }
}

type Stored<T = ()> = Result<T, StoreError>;

pub struct Store {
    db: Connection,
    shared: Shared,
    facts: facts::KnownFacts,
    last_resource_list: i64,
}

impl Store {
    /// Starts to fill an empty file. It is not a snapshot until [`finish`](Self::finish).
    pub fn create(path: &Path) -> Stored<Self> {
        let db = Connection::open(path)?;
        db.busy_timeout(LOCK_WAIT)?;
        db.set_prepared_statement_cache_capacity(64);
        // An unfinished file is thrown away, so a journal would protect nothing.
        db.execute_batch("pragma journal_mode = off; pragma synchronous = off; pragma cache_size = -16000; begin")?;
        db.execute_batch(include_str!("tables.sql"))?;
        Ok(Self { db, shared: Shared::default(), facts: facts::KnownFacts::default(), last_resource_list: 0 })
    }

    pub fn attach(&mut self, attachments: &[super::Attachment]) -> Result<(), StoreError> {
        Ok(super::attachments::store(&self.db, attachments)?)
    }

    pub fn finish(&mut self, about: &SnapshotInfo) -> Stored {
        let SnapshotInfo { taken, source, scope, masked } = about;
        self.run("insert into about values (?, ?, ?, ?)", params![stamp(*taken), source, scope, masked])?;
        self.db.execute_batch(include_str!("indexes.sql"))?;
        let seal = format!("pragma application_id = {APPLICATION_ID}; pragma user_version = {FORMAT}; commit");
        self.shared = Shared::default();
        Ok(self.db.execute_batch(&seal)?)
    }

    /// Changes a finished store. Readers see all of the changes or none.
    pub fn amend<T>(&mut self, change: impl FnOnce(&mut Self) -> Stored<T>) -> Stored<T> {
        self.db.execute_batch("begin immediate")?;
        let outcome = change(self);
        self.db.execute_batch("commit")?;
        outcome
    }

    pub fn node(&mut self, certname: &str, deactivated: Option<Timestamp>, expired: Option<Timestamp>) -> Stored {
        let row = params![deactivated.map(stamp), expired.map(stamp), self.node_id(certname)?];
        self.run("update nodes set deactivated = ?, expired = ? where id = ?", row)
    }

    fn node_id(&self, certname: &str) -> Stored<i64> {
        let mut find = self.db.prepare_cached("select id from nodes where certname = ?")?;
        match find.query_row([certname], |row| row.get(0)).optional()? {
            Some(id) => Ok(id),
            None => self.insert("insert into nodes (certname) values (?)", [certname]),
        }
    }

    fn environment(&self, name: Option<&str>) -> Stored {
        name.map_or(Ok(()), |name| self.run("insert or ignore into environments values (?)", [name]))
    }

    fn document(&mut self, json: &RawValue) -> Stored<i64> {
        let insert = |store: &mut Self| store.insert("insert into documents (json) values (json(?))", [json.get()]);
        self.share(&["document", json.get()], insert)
    }

    /// The id that `store` gave for the same content before, or gives now.
    fn share(&mut self, content: &[&str], store: impl FnOnce(&mut Self) -> Stored<i64>) -> Stored<i64> {
        let key = u128::from_le_bytes(fingerprint(content));
        let id = match self.shared.find(key) {
            Some(id) => id,
            None => store(self)?,
        };
        self.shared.keep(key, id);
        Ok(id)
    }

    fn run(&self, sql: &str, values: impl Params) -> Stored {
        self.db.prepare_cached(sql)?.execute(values)?;
        Ok(())
    }

    fn insert(&self, sql: &str, values: impl Params) -> Stored<i64> {
        self.run(sql, values).map(|()| self.db.last_insert_rowid())
    }
}

/// The ids of recently stored content. What no node has repeated for two generations is forgotten.
#[derive(Default)]
struct Shared {
    recent: HashMap<u128, i64>,
    older: HashMap<u128, i64>,
}

impl Shared {
    const GENERATION: usize = 100_000;

    fn find(&self, key: u128) -> Option<i64> {
        self.recent.get(&key).or_else(|| self.older.get(&key)).copied()
    }

    fn keep(&mut self, key: u128, id: i64) {
        if self.recent.len() == Self::GENERATION {
            self.older = std::mem::take(&mut self.recent);
        }
        self.recent.insert(key, id);
    }
}

fn fingerprint<const BYTES: usize>(parts: &[&str]) -> [u8; BYTES] {
    let mut context = digest::Context::new(&digest::SHA256);
    for part in parts {
        context.update(&part.len().to_le_bytes());
        context.update(part.as_bytes());
    }
    let mut start = [0; BYTES];
    start.copy_from_slice(&context.finish().as_ref()[..BYTES]);
    start
}

/// As long as PuppetDB's hashes.
fn hash(parts: &[&str]) -> String {
    hex::encode(fingerprint::<20>(parts))
}

/// A time as it is stored, and as PuppetDB prints it.
pub(super) fn stamp(time: Timestamp) -> String {
    format!("{time:.3}")
}
