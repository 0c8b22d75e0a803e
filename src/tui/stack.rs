//! The open screens: a stack of pages for each tab, dialogs above them, and services that are always there.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use futures::FutureExt;
use futures::future::{AbortHandle, BoxFuture, abortable};
use strum::EnumCount;
use tokio::time::Instant;

use super::cx::{RequestKind, RequestSlot, ScreenId};
use super::{BoxedScreen, Layer, Load, NodeCount, Tab, screens};
use crate::pql::Scope;

/// A timed refresh waits this many times as long as the last one's slowest query took, so that a console never keeps a
/// slow server busy.
const REST_PER_QUERY: u32 = 10;
const LONGEST_REST: Duration = Duration::from_mins(10);

struct Request {
    kind: RequestKind,
    ticket: u64,
    started: Instant,
    abort: AbortHandle,
    running: Weak<()>,
}

impl Request {
    fn is_running(&self) -> bool {
        self.running.strong_count() > 0
    }
}

impl Drop for Request {
    fn drop(&mut self) {
        self.abort.abort();
    }
}

pub struct StackEntry {
    pub id: ScreenId,
    pub screen: BoxedScreen,
    requests: HashMap<RequestSlot, Request>,
    /// What to load when the screen next shows.
    owed: Option<Load>,
    loaded: Instant,
    /// Since it last loaded.
    slowest_query: Duration,
}

impl StackEntry {
    /// Makes `work` the slot's request, and returns it ready to spawn.
    pub fn track(
        &mut self,
        slot: RequestSlot,
        kind: RequestKind,
        ticket: u64,
        work: BoxFuture<'static, ()>,
    ) -> BoxFuture<'static, ()> {
        let (work, abort) = abortable(work);
        let running = Arc::new(());
        self.requests
            .insert(slot, Request { kind, ticket, started: Instant::now(), abort, running: Arc::downgrade(&running) });
        work.map(move |_| drop(running)).boxed()
    }

    pub fn cancel(&mut self, slot: RequestSlot) {
        self.requests.remove(slot);
    }

    /// Whether the screen still wants this request's news. If so, notes how long the source took.
    pub fn accept_answer(&mut self, slot: RequestSlot, ticket: u64) -> bool {
        let Some(request) = self.requests.get(slot).filter(|request| request.ticket == ticket) else { return false };
        if request.kind == RequestKind::Query {
            self.slowest_query = self.slowest_query.max(request.started.elapsed());
        }
        true
    }

    fn end_queries(&mut self) {
        let before = self.requests.len();
        self.requests.retain(|_, request| request.kind != RequestKind::Query || !request.is_running());
        if self.requests.len() < before {
            self.owe(Load::Refresh);
        }
    }

    /// How long a timed refresh waits, where the source's slowness makes that longer than `usual`.
    pub fn slowed_interval(&self, usual: Duration) -> Option<Duration> {
        let rest = (self.slowest_query * REST_PER_QUERY).min(LONGEST_REST);
        (rest > usual && self.screen.view().refreshes_itself).then_some(rest)
    }

    pub fn is_busy(&self) -> bool {
        self.requests.values().any(Request::is_running)
    }

    pub fn owe(&mut self, load: Load) {
        if self.owed != Some(Load::Fresh) {
            self.owed = Some(load);
        }
    }

    /// A timed refresh waits for running requests, or a slow server would never get to answer.
    pub fn take_due_load(&mut self, refresh_every: Option<Duration>) -> Option<Load> {
        let is_due = |usual| self.loaded.elapsed() >= self.slowed_interval(usual).unwrap_or(usual);
        let is_old = refresh_every.is_some_and(is_due) && !self.is_busy() && self.screen.view().refreshes_itself;
        let load = self.owed.take().or(is_old.then_some(Load::Refresh))?;
        self.loaded = Instant::now();
        self.slowest_query = Duration::ZERO;
        Some(load)
    }
}

pub struct Stack {
    pub tab: Tab,
    pages: [Vec<StackEntry>; Tab::COUNT],
    pub dialogs: Vec<StackEntry>,
    /// Counts the scope's nodes, and owns the dialogs of global actions.
    pub scope_counter: StackEntry,
    /// Keeps an eye on live runs from every screen.
    pub run_watcher: StackEntry,
}

fn entry(screen: BoxedScreen) -> StackEntry {
    StackEntry {
        id: next_serial(),
        screen,
        requests: HashMap::new(),
        owed: Some(Load::Fresh),
        loaded: Instant::now(),
        slowest_query: Duration::ZERO,
    }
}

/// Never the same twice, so that a late message cannot reach the wrong screen or request.
pub fn next_serial() -> u64 {
    static LAST: std::sync::atomic::AtomicU64 = std::sync::atomic::AtomicU64::new(0);
    LAST.fetch_add(1, std::sync::atomic::Ordering::Relaxed)
}

impl Stack {
    pub fn new(tab: Tab) -> Self {
        let scope_counter = entry(screens::fleet::scope_counter());
        let run_watcher = entry(screens::runs::watcher());
        let mut stack = Self { tab, pages: Default::default(), dialogs: Vec::new(), scope_counter, run_watcher };
        stack.switch_to(tab);
        stack
    }

    /// Shows a tab as it was left.
    pub fn switch_to(&mut self, tab: Tab) {
        self.tab = tab;
        if self.trail().is_empty() {
            self.pages[tab as usize].push(entry(screens::first_page(tab)));
        }
    }

    pub fn go_to_first_page(&mut self, tab: Tab) {
        self.switch_to(tab);
        self.pages[tab as usize].truncate(1);
    }

    /// The current tab's pages, never none.
    pub fn trail(&self) -> &[StackEntry] {
        &self.pages[self.tab as usize]
    }

    pub fn page(&mut self) -> &mut StackEntry {
        self.pages[self.tab as usize].last_mut().expect("a tab keeps its first page")
    }

    /// The size of the whole fleet, where the page counts it in the place of the scope counter.
    pub fn fleet_size_by_page(&mut self, scope: &Scope) -> Option<NodeCount> {
        self.page().screen.view().node_count.filter(|_| scope.is_everything())
    }

    /// The screen that gets the keys.
    pub fn top(&mut self) -> &mut StackEntry {
        match self.dialogs.len() {
            0 => self.page(),
            count => &mut self.dialogs[count - 1],
        }
    }

    pub fn push(&mut self, screen: BoxedScreen) {
        match screen.view().layer {
            Layer::Dialog { .. } => self.dialogs.push(entry(screen)),
            Layer::Page | Layer::FullScreen => self.pages[self.tab as usize].push(entry(screen)),
        }
    }

    /// Returns false for the first page of a tab, which stays.
    pub fn close(&mut self, id: ScreenId) -> bool {
        let before = self.all().count();
        self.dialogs.retain(|dialog| dialog.id != id);
        for pages in &mut self.pages {
            let first = pages.first().map(|page| page.id);
            pages.retain(|page| page.id != id || first == Some(id));
        }
        self.all().count() < before
    }

    /// Nobody is waiting for those, and the server has others to answer.
    pub fn end_hidden_queries(&mut self) {
        let shown = self.page().id;
        for page in self.pages.iter_mut().flatten().filter(|page| page.id != shown) {
            page.end_queries();
        }
    }

    pub fn find(&mut self, id: ScreenId) -> Option<&mut StackEntry> {
        self.all().find(|entry| entry.id == id)
    }

    pub fn all(&mut self) -> impl Iterator<Item = &mut StackEntry> {
        self.pages.iter_mut().flatten().chain(&mut self.dialogs).chain([&mut self.scope_counter, &mut self.run_watcher])
    }

    pub fn visible(&mut self) -> impl Iterator<Item = &mut StackEntry> {
        let page = self.pages[self.tab as usize].last_mut();
        page.into_iter().chain(&mut self.dialogs).chain([&mut self.scope_counter, &mut self.run_watcher])
    }
}
