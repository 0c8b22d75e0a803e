//! One way to read: the `Source` trait, its two implementations and typed queries over it.

pub mod browse;
pub mod fleet;
pub mod mask;
pub mod puppetdb;
pub mod snapshot;
mod source;
pub mod triage;

pub use source::{Health, Origin, RowSink, Source};
