//! Runs the engine on worker threads, a few queries at once.

use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rusqlite::{Connection, InterruptHandle, OpenFlags};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};

use super::engine::{self, QueryError};
use super::store::LOCK_WAIT;
use crate::pql::Query;
use crate::problem::Problem;
use crate::source::RowSink;

const READERS: usize = 4;
/// Rows cross to the caller in batches of about this many bytes.
const BATCH: usize = 32 * 1024;

/// Every connection is opened at the start, so the file may be replaced or deleted while it is in use.
pub(super) struct Readers {
    idle: Arc<Mutex<Vec<Connection>>>,
    turns: Arc<Semaphore>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Readers {
    pub(super) fn open(path: &Path) -> rusqlite::Result<Self> {
        // SQLite would take a relative name that starts with `file:` for a URI.
        let path = Path::new(".").join(path);
        let connect = |_| {
            let db =
                Connection::open_with_flags(&path, OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
            db.busy_timeout(LOCK_WAIT).map(|()| db)
        };
        let idle = (0..READERS).map(connect).collect::<rusqlite::Result<_>>()?;
        Ok(Self { idle: Arc::new(Mutex::new(idle)), turns: Arc::new(Semaphore::new(READERS)) })
    }

    /// For use before the first query.
    pub(super) fn inspect<T>(&mut self, look: impl FnOnce(&Connection) -> T) -> T {
        look(&lock(&self.idle)[0])
    }

    pub(super) async fn stream(&self, query: &Query, row: &mut RowSink<'_>) -> Result<(), QueryError> {
        let turn = self.turns.clone().acquire_owned().await.map_err(Problem::failed)?;
        let db = lock(&self.idle).pop().ok_or_else(|| Problem::failed("the snapshot has no reader left"))?;
        let interrupt = db.get_interrupt_handle();
        let lease = Arc::new(Lease { db: Mutex::new(Some(db)), idle: self.idle.clone(), _turn: turn });
        let _stop = StopOnDrop { interrupt, _lease: lease.clone() };
        let (sender, mut batches) = mpsc::channel(4);
        let query = query.clone();
        let work = tokio::task::spawn_blocking(move || match &*lock(&lease.db) {
            Some(db) if !sender.is_closed() => send_rows(db, &query, &sender),
            _ => Ok(()),
        });
        while let Some(batch) = batches.recv().await {
            batch.split_terminator('\0').try_for_each(&mut *row)?;
            // With a slow taker the next batch is always ready, and the caller would get no chance to cancel.
            tokio::task::yield_now().await;
        }
        work.await.map_err(Problem::failed)?
    }
}

/// Each row ends with a zero byte, which JSON text cannot hold.
fn send_rows(db: &Connection, query: &Query, sender: &mpsc::Sender<String>) -> Result<(), QueryError> {
    let mut batch = String::new();
    engine::answer(db, query, |row| {
        batch.extend([row, "\0"]);
        batch.len() < BATCH || sender.blocking_send(std::mem::take(&mut batch)).is_ok()
    })?;
    // An error means that the caller has gone.
    let _ = sender.blocking_send(batch);
    Ok(())
}

/// A connection goes back only when both its caller and its worker are done, so an interruption cannot hit the
/// next query.
struct Lease {
    db: Mutex<Option<Connection>>,
    idle: Arc<Mutex<Vec<Connection>>>,
    _turn: OwnedSemaphorePermit,
}

impl Drop for Lease {
    fn drop(&mut self) {
        lock(&self.idle).extend(lock(&self.db).take());
    }
}

struct StopOnDrop {
    interrupt: InterruptHandle,
    _lease: Arc<Lease>,
}

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        self.interrupt.interrupt();
    }
}
