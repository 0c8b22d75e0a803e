//! A real source, with a record of what it is asked, which a test can make slow or unreliable.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;
use pupdeck::pql::{Entity, Query};
use pupdeck::problem::{Problem, Result};
use pupdeck::source::{Health, Origin, RowSink, Source};

type Breaks = Box<dyn FnMut(&Query) -> bool + Send>;

pub struct Watched {
    real: Arc<dyn Source>,
    asked: Mutex<Vec<Entity>>,
    delay: Mutex<Duration>,
    breaks: Mutex<Breaks>,
    /// Each query that is in progress holds a clone.
    in_progress: Arc<()>,
}

impl Watched {
    pub fn new(real: Arc<dyn Source>) -> Arc<Self> {
        Arc::new(Self {
            real,
            asked: Mutex::default(),
            delay: Mutex::default(),
            breaks: Mutex::new(Box::new(|_| false)),
            in_progress: Arc::default(),
        })
    }

    /// For the queries that start from now on.
    pub fn set_delay(&self, delay: Duration) {
        *self.delay.lock().unwrap() = delay;
    }

    /// Such a query gives its rows, and then fails as if its answer was cut short.
    pub fn break_off(&self, which: impl FnMut(&Query) -> bool + Send + 'static) {
        *self.breaks.lock().unwrap() = Box::new(which);
    }

    /// The entity of each query since this was last called.
    pub fn take_asked(&self) -> Vec<Entity> {
        std::mem::take(&mut self.asked.lock().unwrap())
    }

    pub fn queries_in_progress(&self) -> usize {
        Arc::strong_count(&self.in_progress) - 1
    }
}

#[async_trait]
impl Source for Watched {
    fn origin(&self) -> Origin {
        self.real.origin()
    }

    fn now(&self) -> Timestamp {
        self.real.now()
    }

    async fn stream(&self, query: &Query, row: &mut RowSink<'_>) -> Result<()> {
        let _in_progress = self.in_progress.clone();
        self.asked.lock().unwrap().push(query.entity);
        let delay = *self.delay.lock().unwrap();
        tokio::time::sleep(delay).await;
        self.real.stream(query, row).await?;
        if self.breaks.lock().unwrap()(query) { Err(Problem::failed("cut short")) } else { Ok(()) }
    }

    async fn server_time(&self) -> Result<Timestamp> {
        self.real.server_time().await
    }

    async fn health(&self) -> Result<Health> {
        self.real.health().await
    }
}
