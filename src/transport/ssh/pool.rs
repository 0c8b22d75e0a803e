//! Connections kept open between runs, within the limit on open files.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, Once};
use std::time::{Duration, Instant};

use nix::sys::resource::{Resource, getrlimit, setrlimit};

use super::link::Link;
use super::locked;
use super::route::Route;

/// Each costs its node two processes, and a jump host one of its usual 1,024 open files.
const MOST_IDLE: usize = 256;

/// The open files that connections may use.
#[derive(Clone, Copy)]
pub struct Descriptors(usize);

impl Descriptors {
    const WANTED: u64 = 8_192;
    /// For the runtime, the terminal, PuppetDB, the journal, the agent and `ssh -G`.
    const RESERVED: u64 = 40;
    /// A ProxyCommand's four, and two for output.
    const PER_RUNNING_NODE: usize = 6;

    /// Raises the soft limit, as far as the hard one allows.
    pub fn claim() -> Self {
        let (soft, hard) = getrlimit(Resource::RLIMIT_NOFILE).unwrap_or((256, 256));
        let wanted = hard.min(Self::WANTED).max(soft);
        let limit = setrlimit(Resource::RLIMIT_NOFILE, wanted, hard).map_or(soft, |()| wanted);
        Self(usize::try_from(limit.saturating_sub(Self::RESERVED)).unwrap_or(usize::MAX))
    }

    pub fn for_idle_links(self) -> usize {
        MOST_IDLE.min(self.0 / 4)
    }

    pub fn most_running_nodes(self) -> usize {
        ((self.0 - self.for_idle_links()) / Self::PER_RUNNING_NODE).max(1)
    }
}

pub struct Pool {
    keep_open: Duration,
    descriptors: usize,
    /// Oldest first.
    kept: Mutex<VecDeque<Kept>>,
    sweeper: Once,
}

struct Kept {
    route: Arc<Route>,
    link: Arc<Link>,
    since: Instant,
}

impl Pool {
    pub fn new(keep_open: Duration, descriptors: usize) -> Arc<Self> {
        Arc::new(Self { keep_open, descriptors, kept: Mutex::default(), sweeper: Once::new() })
    }

    /// A jump host's link is shared; a node's is the caller's until it is put back.
    pub fn take(&self, route: &Route) -> Option<Arc<Link>> {
        let mut kept = locked(&self.kept);
        let index = kept.iter().position(|kept| *kept.route == *route && kept.link.is_open())?;
        route.span().in_scope(|| tracing::info!("reusing an open connection"));
        if route.is_jump { Some(kept[index].link.clone()) } else { kept.remove(index).map(|kept| kept.link) }
    }

    pub fn put(self: &Arc<Self>, route: Arc<Route>, link: Arc<Link>) {
        let Ok(runtime) = tokio::runtime::Handle::try_current() else { return };
        if self.keep_open.is_zero() {
            return;
        }
        let mut kept = locked(&self.kept);
        kept.push_back(Kept { route, link, since: Instant::now() });
        while kept.iter().map(|kept| kept.link.descriptors()).sum::<usize>() > self.descriptors {
            let oldest_node = kept.iter().position(|kept| !kept.route.is_jump);
            kept.remove(oldest_node.unwrap_or(0));
        }
        self.sweeper.call_once(|| {
            let pool = Arc::downgrade(self);
            let pause = (self.keep_open / 4).min(Duration::from_secs(15));
            runtime.spawn(async move {
                while pool.upgrade().map(|pool| pool.sweep()).is_some() {
                    tokio::time::sleep(pause).await;
                }
            });
        });
    }

    fn sweep(&self) {
        locked(&self.kept).retain_mut(|kept| {
            let is_in_use = Arc::strong_count(&kept.link) > 1;
            if is_in_use {
                kept.since = Instant::now();
            }
            kept.link.is_open() && kept.since.elapsed() < self.keep_open
        });
    }
}
