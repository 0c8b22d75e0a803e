//! The demo: a generated fleet in a temporary store, with simulated nodes that report to it.
//!
//! Start at [`Demo::start`]. `fleet/` makes the data, `site.rs` moves it on in time, and `nodes/` answers runs.

pub mod fleet;
pub mod infrastructure;
pub mod nodes;
mod site;

use std::sync::Arc;

use async_trait::async_trait;
use jiff::Timestamp;

use crate::pql::Query;
use crate::problem::{Result, ResultExt};
use crate::source::snapshot::Snapshot;
use crate::source::{Health, Origin, RowSink, Source};
use fleet::{DemoFleet, Flavour};
use site::DemoSite;

pub const DEFAULT_NODES: usize = 300;

/// An RFC 3339 time at which the demo's clock stands still, so that screenshots can be compared.
const FROZEN_CLOCK: &str = "PUPDECK_DEMO_NOW";
/// Set to `test` for the test fleet, with its awkward values.
const FLEET: &str = "PUPDECK_DEMO_FLEET";

pub struct Demo {
    snapshot: Snapshot,
    site: Arc<DemoSite>,
    frozen_at: Option<Timestamp>,
}

impl Demo {
    /// Generates and stores the fleet. This blocks.
    pub fn start(nodes: usize) -> Result<Arc<Self>> {
        let frozen_at = std::env::var(FROZEN_CLOCK).ok().map(|time| time.parse()).transpose().or_usage(FROZEN_CLOCK)?;
        let flavour = if std::env::var(FLEET).is_ok_and(|name| name == "test") { Flavour::Test } else { Flavour::Demo };
        Self::start_as(flavour, nodes, frozen_at)
    }

    /// As [`start`](Self::start), whatever the environment's variables say.
    pub fn start_as(flavour: Flavour, nodes: usize, frozen_at: Option<Timestamp>) -> Result<Arc<Self>> {
        let (snapshot, site) =
            DemoSite::populate(DemoFleet::new(flavour, nodes, frozen_at.unwrap_or_else(Timestamp::now)))?;
        Ok(Arc::new(Self { snapshot, site: Arc::new(site), frozen_at }))
    }

    /// Writing waits for readers, so it happens off the async threads.
    async fn write<T: Send + 'static>(
        &self,
        change: impl FnOnce(&DemoSite, Timestamp) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let site = self.site.clone();
        let now = self.now();
        tokio::task::spawn_blocking(move || change(&site, now)).await.or_failed("the demo's store")?
    }
}

#[async_trait]
impl Source for Demo {
    fn origin(&self) -> Origin {
        Origin::Demo
    }

    fn now(&self) -> Timestamp {
        self.frozen_at.unwrap_or_else(Timestamp::now)
    }

    fn is_frozen(&self) -> bool {
        self.frozen_at.is_some()
    }

    async fn stream(&self, query: &Query, row: &mut RowSink<'_>) -> Result<()> {
        if let Some(since) = self.site.take_due_period(self.now()) {
            self.write(move |site, now| site.store_scheduled_runs(since, now)).await?;
        }
        self.snapshot.stream(query, row).await
    }

    async fn server_time(&self) -> Result<Timestamp> {
        Ok(self.now())
    }

    async fn health(&self) -> Result<Health> {
        Ok(Health {
            version: "demo".into(),
            state: Some("running".into()),
            queue_depth: Some(0),
            metrics: vec![("simulated nodes".into(), self.site.fleet.size.into())],
            notes: vec!["The demo answers from a temporary file. There is no server.".into()],
        })
    }
}
