//! One way to read: the `Source` trait, its two implementations and typed queries over it.

pub mod browse;
pub mod fleet;
pub mod mask;
pub mod puppetdb;
pub mod saved;
pub mod snapshot;
mod source;
pub mod suggest;
pub mod triage;
mod watermark;

pub use source::{Health, Origin, RowSink, Source};
