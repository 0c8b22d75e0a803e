//! The `[run]` settings.

use std::num::{NonZeroU32, NonZeroUsize};

use serde::Deserialize;

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RunSettings {
    pub concurrency: NonZeroUsize,
    /// A run on more nodes than this is confirmed by typing their number.
    pub type_count_above: usize,
    pub require_reason: bool,
    /// Output kept from each node.
    pub output_limit_mib: NonZeroU32,
    /// Between TERM and KILL, for a node that has timed out.
    pub kill_after_seconds: u32,
}

impl Default for RunSettings {
    fn default() -> Self {
        Self {
            concurrency: const { NonZeroUsize::new(64).unwrap() },
            type_count_above: 10,
            require_reason: false,
            output_limit_mib: const { NonZeroU32::new(8).unwrap() },
            kill_after_seconds: 5,
        }
    }
}
