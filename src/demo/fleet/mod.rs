//! A seeded fleet in PuppetDB's command formats, for the demo and for tests against a real PuppetDB.
//!
//! A node is a pure function of the seed and its index, so a fleet of any size takes no memory.
//!
//! Start at [`DemoFleet`], then `node.rs`, from which its facts, catalog and reports follow.

mod awkward;
mod catalog;
mod changes;
mod facts;
mod history;
mod node;
mod report;

use std::collections::HashMap;
use std::sync::Mutex;

use jiff::Timestamp;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::source::snapshot::wire::Json;
pub use history::{Activity, DemoRun, RUN_INTERVAL, Release, Streak};
pub use node::{Condition, DemoNode, NodeRole, Os, Silence};
pub use report::{Transcript, TranscriptLine};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flavour {
    /// Names under `example.com`, and a week of hourly runs.
    Demo,
    /// Names under `test`, loopback addresses, a few runs, and values that have broken other tools.
    Test,
}

pub struct DemoFleet {
    pub flavour: Flavour,
    pub size: usize,
    /// The moment that the fleet's history leads up to.
    pub now: Timestamp,
    seed: u64,
    /// Nodes of one kind share a catalog, which is slow to build.
    catalogs: Mutex<HashMap<catalog::ResourceKind, (Json, Json)>>,
}

impl DemoFleet {
    pub fn new(flavour: Flavour, size: usize, now: Timestamp) -> Self {
        let now = Timestamp::from_second(now.as_second()).unwrap_or(now);
        Self { flavour, size, now, seed: 0x7075_7064, catalogs: Mutex::default() }
    }

    pub fn nodes(&self) -> impl Iterator<Item = DemoNode> {
        (0..self.size).map(|index| self.node(index))
    }

    /// Random numbers that depend only on the seed, the node and `purpose`.
    fn dice(&self, index: usize, purpose: i64) -> fastrand::Rng {
        let mut mixer = fastrand::Rng::with_seed(self.seed ^ index as u64);
        fastrand::Rng::with_seed(mixer.u64(..) ^ purpose.cast_unsigned())
    }
}

/// Templates are several times quicker than building values, which is most of the demo's start-up time.
fn json(text: String) -> Json {
    RawValue::from_string(text).expect("the fleet's templates are JSON")
}

fn quoted(text: &str) -> String {
    Value::from(text).to_string()
}

fn uuid(dice: &mut fastrand::Rng) -> String {
    let a = dice.u32(..);
    let b = dice.u16(..);
    let c = dice.u16(..0x1000);
    let d = dice.u16(..0x1000);
    let e = dice.u64(..1 << 48);
    format!("{a:08x}-{b:04x}-4{c:03x}-a{d:03x}-{e:012x}")
}
