//! One way to read: the `Source` trait, its two implementations and typed queries over it.

mod interface;
pub mod mask;
pub mod puppetdb;
pub mod queries;
pub mod snapshot;
pub mod suggest;
pub(crate) mod watermark;

pub use interface::{Health, Origin, RowSink, Source};
