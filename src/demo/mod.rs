//! The demo: a generated fleet, simulated nodes and a temporary store.

pub mod fleet;
pub mod nodes;
