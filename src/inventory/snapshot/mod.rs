//! Snapshots: a fleet in one SQLite file, and an engine that answers PQL from it as PuppetDB does.

pub mod wire;
