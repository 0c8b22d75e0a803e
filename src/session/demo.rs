//! The session's one demo, which its source and its runs share.

use std::sync::Arc;

use super::Session;
use crate::demo::Demo;
use crate::problem::{Result, UserOption};

impl Session {
    /// Starts the demo on first use, and blocks meanwhile. After [`source`](Self::source) it is immediate.
    pub fn demo(&self) -> Result<Arc<Demo>> {
        self.site.demo.get_or_init(|| Demo::start(self.options().demo_size())).clone()
    }

    /// Uses a demo that has been started already, unless this session has started its own.
    #[must_use]
    pub fn with_demo(self, demo: Arc<Demo>) -> Self {
        self.site.demo.get_or_init(|| Ok(demo));
        self
    }

    /// What to tell someone whose classifier or control repository the demo sets aside.
    pub fn unused_classify_settings(&self) -> Option<String> {
        if !self.is_demo() || !self.options().names_no_site() {
            return None;
        }
        let file = &self.site.file;
        let classify = file.select(file.default_context()).ok()?.1.classify;
        (classify.external.is_some() || classify.control_repo.is_some()).then(|| {
            format!(
                "the demo leaves out your [classify] settings, and runs no external classifier. \
             To use them, add {} FILE or {} NAME.",
                UserOption::Config,
                UserOption::Context
            )
        })
    }
}
