//! The session's one demo, which its source and its runs share.

use std::sync::Arc;

use super::Session;
use crate::demo::Demo;
use crate::problem::Result;

impl Session {
    /// Starts the demo on first use, and blocks meanwhile. After [`source`](Self::source) it is immediate.
    pub fn demo(&self) -> Result<Arc<Demo>> {
        self.site.demo.get_or_init(|| Demo::start(self.options().demo_size())).clone()
    }
}
