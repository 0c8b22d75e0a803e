//! One way to read: the `Source` trait, its two implementations and typed queries over it.
//!
//! Start with [`Source`]. [`puppetdb`] answers from a server and [`snapshot`] from a file; [`Logged`] and [`mask`] wrap
//! either. Over the trait, [`queries`] fetches typed rows, [`suggest`] fetches choices to offer while people type, and
//! [`check_orderings`] holds a scope against the types that the fleet's facts have.

mod fact_types;
mod interface;
mod logged;
pub mod mask;
pub mod puppetdb;
pub mod queries;
pub mod snapshot;
pub mod suggest;

pub use fact_types::check_orderings;
pub use interface::{Health, Origin, RowSink, Source};
pub use logged::Logged;
