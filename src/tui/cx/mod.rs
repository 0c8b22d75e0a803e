//! How a screen asks for things: data, other screens, a new scope, the terminal.
//!
//! Nothing happens while a screen's method runs. Its commands are queued, and the app and the runtime carry them out.

mod shared;

use std::any::Any;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::path::PathBuf;
use std::process::{Command, ExitStatus};
use std::sync::Arc;

use futures::FutureExt;
use futures::future::BoxFuture;
use tokio::sync::{mpsc, oneshot};

pub use self::shared::{SharedState, with_notes};
use super::{Action, BoxedScreen, Destination, Link, Loadable, Rich, Screen, Tab, Tone};
use crate::pql::Scope;
use crate::problem::{Problem, Result};
use crate::session::Session;
use crate::source::Source;
use crate::source::snapshot::HistoryDepth;
use crate::triage::SurveyedNodes;

/// What a query needs.
#[derive(Clone)]
pub struct QueryContext {
    pub session: Session,
    pub source: Arc<dyn Source>,
    pub scope: Scope,
}

/// What only the runtime can do.
pub enum Effect {
    Spawn(BoxFuture<'static, ()>),
    /// Heavy work for another thread, followed by a frame.
    Compute(Box<dyn FnOnce() + Send>),
    Copy(String),
    Save {
        path: PathBuf,
        content: Vec<u8>,
        done: Reply<Result<PathBuf>>,
    },
    HandOver {
        command: Box<Command>,
        done: Reply<std::io::Result<ExitStatus>>,
    },
    Mouse(bool),
    Bell,
    Redraw,
    Suspend,
    Quit,
}

pub(super) type ScreenId = u64;
/// A request's name within its screen. A new request replaces the running one of that name.
pub(super) type RequestSlot = &'static str;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum RequestKind {
    /// Goes on while its screen is open.
    Work,
    /// Reads the source for what its screen shows. It ends when the screen is left, which then refreshes on return.
    Query,
}

type Update = Box<dyn FnOnce(&mut dyn Any, &mut Console) + Send>;

/// News for a screen. It is dropped if the screen has closed or the request was replaced.
pub struct Message {
    pub(super) screen: ScreenId,
    pub(super) ticket: Option<(RequestSlot, u64)>,
    pub(super) update: Update,
}

/// Where a request's messages go.
#[derive(Clone)]
pub(super) struct Address {
    pub screen: ScreenId,
    pub ticket: Option<(RequestSlot, u64)>,
    pub outbox: mpsc::UnboundedSender<Message>,
}

pub(super) enum UiCommand {
    Effect(Effect),
    Request(RequestSlot, RequestKind, Box<dyn FnOnce(Address) -> BoxFuture<'static, ()>>),
    Cancel(RequestSlot),
    Surveyed(SurveyedNodes),
    Open(BoxedScreen),
    Follow(Link),
    Close,
    Go(Tab),
    Do(Action),
    Visit(Destination),
    Scope(Scope),
    Drill(Scope),
    Environment(Option<(String, Scope)>),
    Source(Arc<dyn Source>),
    History(HistoryDepth),
    Session(Session),
    Say(Rich),
    FleetChanged,
}

/// The part of [`Cx`] that does not depend on the screen's type.
pub struct Console<'a> {
    pub(super) shared: &'a SharedState,
    pub(super) address: Address,
    pub(super) commands: Vec<UiCommand>,
}

impl Deref for Console<'_> {
    type Target = SharedState;

    fn deref(&self) -> &SharedState {
        self.shared
    }
}

impl Console<'_> {
    /// Opens a page or a dialog above whatever is showing.
    pub fn open(&mut self, screen: BoxedScreen) {
        self.commands.push(UiCommand::Open(screen));
    }

    /// Opens the page of a node, a report or a run.
    pub fn follow(&mut self, link: Link) {
        self.commands.push(UiCommand::Follow(link));
    }

    /// Closes the calling screen and ends its requests.
    pub fn close(&mut self) {
        self.commands.push(UiCommand::Close);
    }

    /// Shows the first page of a tab.
    pub fn go(&mut self, tab: Tab) {
        self.commands.push(UiCommand::Go(tab));
    }

    /// Does an action as if its key had been pressed.
    pub fn trigger(&mut self, action: Action) {
        self.commands.push(UiCommand::Do(action));
    }

    /// Replaces [`SharedState::narrowing`]. The user can undo it.
    pub fn set_scope(&mut self, scope: Scope) {
        self.commands.push(UiCommand::Scope(scope));
    }

    /// Narrows the scope further and shows the nodes. Going back from there undoes both.
    pub fn show_nodes(&mut self, nodes: Scope) {
        self.commands.push(UiCommand::Drill(self.narrowing.clone().and(nodes)));
    }

    /// A line in the footer, until the next key.
    pub fn say(&mut self, news: impl Into<String>) {
        self.commands.push(UiCommand::Say(Rich::new(news, Tone::Accent)));
    }

    /// Shows a problem that belongs to no pane.
    pub fn complain(&mut self, problem: Problem) {
        self.open(super::dialogs::problem(problem));
    }

    /// Makes every view refresh, as soon as it shows.
    pub fn fleet_changed(&mut self) {
        self.commands.push(UiCommand::FleetChanged);
    }

    /// Keeps the scope's nodes for [`SharedState::recent_nodes`].
    pub fn remember_nodes(&mut self, nodes: SurveyedNodes) {
        if self.refresh_interval().is_some() {
            self.commands.push(UiCommand::Surveyed(nodes));
        }
    }

    /// Ends the request in `slot`, if one is running.
    pub fn cancel(&mut self, slot: RequestSlot) {
        self.commands.push(UiCommand::Cancel(slot));
    }

    pub fn effect(&mut self, effect: Effect) {
        self.commands.push(UiCommand::Effect(effect));
    }
}

/// A screen's handle on the console.
pub struct Cx<'a, 'c, S> {
    console: &'a mut Console<'c>,
    screen: PhantomData<fn(S)>,
}

impl<'c, S> Deref for Cx<'_, 'c, S> {
    type Target = Console<'c>;

    fn deref(&self) -> &Console<'c> {
        self.console
    }
}

impl<S> DerefMut for Cx<'_, '_, S> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        self.console
    }
}

impl<'a, 'c, S: Screen> Cx<'a, 'c, S> {
    pub(super) fn new(console: &'a mut Console<'c>) -> Self {
        Self { console, screen: PhantomData }
    }

    /// Runs `work` in the background. It may update the screen any number of times, and is dropped when the screen
    /// closes or makes another request in the same slot.
    pub fn stream<F>(&mut self, slot: RequestSlot, work: impl FnOnce(Session, Updates<S>) -> F + 'static)
    where
        F: Future<Output = ()> + Send + 'static,
    {
        self.start(slot, RequestKind::Work, work);
    }

    /// As [`stream`](Self::stream), for work that ends as a [`query`](Self::query) does.
    pub fn stream_query<F>(&mut self, slot: RequestSlot, work: impl FnOnce(Session, Updates<S>) -> F + 'static)
    where
        F: Future<Output = ()> + Send + 'static,
    {
        self.start(slot, RequestKind::Query, work);
    }

    fn start<F>(&mut self, slot: RequestSlot, kind: RequestKind, work: impl FnOnce(Session, Updates<S>) -> F + 'static)
    where
        F: Future<Output = ()> + Send + 'static,
    {
        let session = self.session.clone();
        let start = move |address| work(session, Updates { address, screen: PhantomData }).boxed();
        self.commands.push(UiCommand::Request(slot, kind, Box::new(start)));
    }

    /// As [`stream`](Self::stream), for work with one result.
    pub fn request<T, F>(
        &mut self,
        slot: RequestSlot,
        work: impl FnOnce(Session) -> F + 'static,
        done: impl FnOnce(&mut S, T, &mut Cx<S>) + Send + 'static,
    ) where
        T: Send + 'static,
        F: Future<Output = T> + Send + 'static,
    {
        self.stream(slot, |session, updates| {
            work(session).map(move |result| updates.send(|screen, cx| done(screen, result, cx)))
        });
    }

    /// As [`request`](Self::request), for work on the source within the scope. It ends when the screen is left, so
    /// [`Load::Refresh`](super::Load::Refresh) must ask again for whatever is missing.
    pub fn query<T, F>(
        &mut self,
        slot: RequestSlot,
        work: impl FnOnce(QueryContext) -> F + Send + 'static,
        done: impl FnOnce(&mut S, Result<T>, &mut Cx<S>) + Send + 'static,
    ) where
        T: Send + 'static,
        F: Future<Output = Result<T>> + Send + 'static,
    {
        self.ask_source(slot, RequestKind::Query, work, done);
    }

    /// As [`query`](Self::query), but it goes on when the screen is left: for an export, or a small answer to keep.
    pub fn lasting_query<T, F>(
        &mut self,
        slot: RequestSlot,
        work: impl FnOnce(QueryContext) -> F + Send + 'static,
        done: impl FnOnce(&mut S, Result<T>, &mut Cx<S>) + Send + 'static,
    ) where
        T: Send + 'static,
        F: Future<Output = Result<T>> + Send + 'static,
    {
        self.ask_source(slot, RequestKind::Work, work, done);
    }

    fn ask_source<T, F>(
        &mut self,
        slot: RequestSlot,
        kind: RequestKind,
        work: impl FnOnce(QueryContext) -> F + Send + 'static,
        done: impl FnOnce(&mut S, Result<T>, &mut Cx<S>) + Send + 'static,
    ) where
        T: Send + 'static,
        F: Future<Output = Result<T>> + Send + 'static,
    {
        let scope = self.scope();
        self.start(slot, kind, |session, updates| async move {
            let result = async { work(QueryContext { source: session.source().await?, session, scope }).await }.await;
            updates.send(|screen, cx| done(screen, result, cx));
        });
    }

    /// As [`query`](Self::query), with the result kept in one of the screen's [`Loadable`]s.
    pub fn fetch<T, F>(
        &mut self,
        slot: RequestSlot,
        loadable: fn(&mut S) -> &mut Loadable<T>,
        work: impl FnOnce(QueryContext) -> F + Send + 'static,
    ) where
        T: Send + 'static,
        F: Future<Output = Result<T>> + Send + 'static,
    {
        self.query(slot, work, move |screen, result, cx| loadable(screen).finish(result, cx));
    }

    /// A way for a dialog to answer the screen that opened it.
    pub fn reply<T: Send + 'static>(&self, done: impl FnOnce(&mut S, T, &mut Cx<S>) + Send + 'static) -> Reply<T> {
        let updates = Updates { address: self.address.clone(), screen: PhantomData };
        Reply(Box::new(move |answer| updates.send(|screen, cx| done(screen, answer, cx))))
    }

    /// Gives the terminal to an interactive program until it ends.
    pub fn hand_over(
        &mut self,
        command: Command,
        done: impl FnOnce(&mut S, std::io::Result<ExitStatus>, &mut Cx<S>) + Send + 'static,
    ) {
        let done = self.reply(done);
        self.effect(Effect::HandOver { command: Box::new(command), done });
    }
}

/// Dropping it unanswered means that the user cancelled.
pub struct Reply<T>(Box<dyn FnOnce(T) + Send>);

impl<T> Reply<T> {
    pub fn send(self, answer: T) {
        (self.0)(answer);
    }
}

/// Background work's way to change its screen.
pub struct Updates<S> {
    address: Address,
    screen: PhantomData<fn(S)>,
}

impl<S: Screen> Updates<S> {
    pub fn send(&self, update: impl FnOnce(&mut S, &mut Cx<S>) + Send + 'static) {
        let update: Update = Box::new(|screen, console| {
            if let Some(screen) = screen.downcast_mut() {
                update(screen, &mut Cx::new(console));
            }
        });
        // The console may have quit, and then nobody is left to tell.
        let _ = self.address.outbox.send(Message { screen: self.address.screen, ticket: self.address.ticket, update });
    }

    /// Waits until the update is applied, so that a fast producer cannot fill the queue.
    pub async fn send_and_wait(&self, update: impl FnOnce(&mut S, &mut Cx<S>) + Send + 'static) {
        let (applied, wait) = oneshot::channel::<()>();
        self.send(move |screen, cx| {
            update(screen, cx);
            drop(applied);
        });
        let _ = wait.await;
    }
}
