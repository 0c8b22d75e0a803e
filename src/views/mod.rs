//! The lists that both front ends show.

pub mod nodes;
