//! The lists that both front ends show.

pub mod display;
pub mod nodes;
