//! Routes input and messages to the screens, and applies their commands.

use crossterm::event::{Event, KeyEventKind, MouseButton, MouseEventKind};
use jiff::tz::TimeZone;
use ratatui::buffer::Buffer;
use ratatui::layout::Position;
use tokio::sync::mpsc;
use tokio::time::Instant;

use super::chrome::Chrome;
use super::cx::{Address, ScreenId, UiCommand};
use super::screen::AnyScreen;
use super::stack::{Stack, next_serial};
use super::{
    Action, Canvas, Console, Destination, Effect, Input, Key, Keymap, Load, Message, SharedState, Tab, Theme, banner,
    screens,
};
use crate::pql::Scope;
use crate::session::Session;

const LINES_PER_WHEEL_STEP: usize = 3;

/// A scope that the user has left.
pub(super) struct PreviousScope {
    pub narrowing: Scope,
    /// Set if it was left by opening a row's nodes, which Back undoes.
    pub drilled_from: Option<Tab>,
    /// The environment that was cleared along with it.
    pub environment: Option<(String, Scope)>,
}

/// What the console starts with, besides its session.
pub struct Setup {
    /// The starting scope, without the environment.
    pub narrowing: Scope,
    /// The starting environment's name and nodes.
    pub environment: Option<(String, Scope)>,
    pub theme: Theme,
    pub keymap: Keymap,
    pub local_zone: TimeZone,
}

pub struct App {
    pub(super) shared: SharedState,
    pub(super) stack: Stack,
    pub(super) chrome: Chrome,
    pub(super) earlier_scopes: Vec<PreviousScope>,
    pub(super) effects: Vec<Effect>,
    pub(super) local_zone: TimeZone,
    outbox: mpsc::UnboundedSender<Message>,
}

impl App {
    /// Messages from the receiver go to [`receive`](Self::receive).
    pub fn new(session: Session, setup: Setup) -> (Self, mpsc::UnboundedReceiver<Message>) {
        let Setup { narrowing, environment, theme, keymap, local_zone } = setup;
        let (outbox, inbox) = mpsc::unbounded_channel();
        let settings = &session.settings().console;
        let app = Self {
            chrome: Chrome::new(theme, settings.mouse),
            effects: vec![Effect::Mouse(settings.mouse)],
            shared: SharedState {
                zone: if settings.utc { TimeZone::UTC } else { local_zone.clone() },
                may_run: session.policy().permit().map(drop),
                starting_environment: environment.as_ref().map(|(name, _)| name.clone()),
                session,
                narrowing,
                environment,
                keymap,
                source: None,
                history: None,
                surveyed: None,
                kept_forms: Default::default(),
            },
            stack: Stack::new(Tab::Overview),
            earlier_scopes: Vec::new(),
            local_zone,
            outbox,
        };
        (app, inbox)
    }

    /// Back leads from its page to the list of nodes.
    pub fn open_node(&mut self, certname: &str) {
        self.stack = Stack::new(Tab::Nodes);
        self.stack.push(screens::fleet::node(certname));
    }

    pub fn session(&self) -> &Session {
        &self.shared.session
    }

    /// Starts the loads that are due, and hands over all that the runtime must do.
    pub fn take_effects(&mut self) -> Vec<Effect> {
        let refresh_every = self.shared.refresh_interval();
        self.stack.end_hidden_queries();
        loop {
            let spared = self.stack.fleet_size_by_page(&self.shared.scope()).map(|_| self.stack.scope_counter.id);
            let due = (self.stack.visible().filter(|entry| Some(entry.id) != spared))
                .find_map(|entry| Some((entry.id, entry.take_due_load(refresh_every)?)));
            let Some((id, why)) = due else { return std::mem::take(&mut self.effects) };
            if self.shared.source.is_none() {
                self.as_scope_counter(screens::fleet::find_source);
            }
            self.with_screen(id, |screen, console| screen.on_load(why, console));
        }
    }

    pub fn is_animated(&mut self) -> bool {
        self.stack.visible().any(|entry| entry.screen.view().is_animated)
    }

    /// Returns where the terminal's cursor should show, if anywhere.
    pub fn draw(&mut self, buffer: &mut Buffer) -> Option<Position> {
        let theme = self.chrome.theme.clone();
        let mut canvas =
            Canvas { buffer, theme: &theme, keymap: &self.shared.keymap, clock: self.shared.clock(), cursor: None };
        let widening = self.widening();
        self.chrome.draw(&mut self.stack, &self.shared, widening, &mut canvas);
        canvas.cursor
    }

    pub fn receive(&mut self, message: Message) {
        let Some(entry) = self.stack.find(message.screen) else { return };
        if message.ticket.is_none_or(|(slot, ticket)| entry.accept_answer(slot, ticket)) {
            self.with_screen(message.screen, |screen, console| (message.update)(screen, console));
        }
    }

    pub fn handle(&mut self, event: Event) {
        match event {
            Event::Key(key) if key.kind != KeyEventKind::Release => {
                self.chrome.news = None;
                if !self.offer_input(&Input::Key(key)) {
                    self.press(key.into());
                }
            }
            Event::Paste(text) => _ = self.offer_input(&Input::Paste(text)),
            Event::Mouse(mouse) => match mouse.kind {
                MouseEventKind::ScrollUp => (0..LINES_PER_WHEEL_STEP).for_each(|_| self.perform(Action::Up)),
                MouseEventKind::ScrollDown => (0..LINES_PER_WHEEL_STEP).for_each(|_| self.perform(Action::Down)),
                MouseEventKind::Down(MouseButton::Left) => self.click(Position::new(mouse.column, mouse.row)),
                _ => {}
            },
            _ => {}
        }
    }

    fn click(&mut self, position: Position) {
        match self.chrome.action_at(position) {
            Some(action) if self.stack.dialogs.is_empty() => self.perform(action),
            _ => _ = self.offer_input(&Input::Click(position)),
        }
    }

    fn offer_input(&mut self, input: &Input) -> bool {
        let top = self.stack.top().id;
        self.with_screen(top, |screen, console| screen.on_input(input, console)).unwrap_or_default()
    }

    fn press(&mut self, key: Key) {
        let available = self.available_actions();
        if let Some(action) = available.into_iter().find(|&action| self.shared.keymap.keys(action).contains(&key)) {
            self.perform(action);
        } else if self.stack.dialogs.is_empty()
            && let Some(destination) = screens::destinations(&self.shared).into_iter().find(|d| d.key == Some(key))
        {
            self.visit(&destination);
        }
    }

    fn visit(&mut self, destination: &Destination) {
        let page = self.stack.page();
        let id = page.id;
        let nodes = page.screen.selected_nodes(&self.shared.scope());
        let selected = nodes.map(|nodes| (nodes, page.screen.notes_on_selection()));
        self.with_screen(id, |_, console| (destination.go)(selected, console));
    }

    /// Lends a screen the console, then grants its commands. Gives `None` if the screen has closed.
    pub(super) fn with_screen<T>(
        &mut self,
        id: ScreenId,
        work: impl FnOnce(&mut dyn AnyScreen, &mut Console) -> T,
    ) -> Option<T> {
        let address = Address { screen: id, ticket: None, outbox: self.outbox.clone() };
        let mut console = Console { shared: &self.shared, address, commands: Vec::new() };
        let result = work(self.stack.find(id)?.screen.as_mut(), &mut console);
        for command in console.commands {
            self.apply(id, command);
        }
        Some(result)
    }

    fn apply(&mut self, id: ScreenId, command: UiCommand) {
        match command {
            UiCommand::Effect(effect) => self.effects.push(effect),
            UiCommand::Request(slot, kind, start) => {
                let Some(entry) = self.stack.find(id) else { return };
                let ticket = next_serial();
                let work = start(Address { screen: id, ticket: Some((slot, ticket)), outbox: self.outbox.clone() });
                self.effects.push(Effect::Spawn(entry.track(slot, kind, ticket, work)));
            }
            UiCommand::Cancel(slot) => self.stack.find(id).into_iter().for_each(|entry| entry.cancel(slot)),
            UiCommand::Surveyed(nodes) => self.shared.surveyed = Some((Instant::now(), nodes)),
            UiCommand::Open(screen) => self.stack.push(screen),
            UiCommand::Follow(link) => self.stack.push(screens::linked_page(link)),
            UiCommand::Close => _ = self.stack.close(id),
            UiCommand::Go(tab) => self.stack.go_to_first_page(tab),
            UiCommand::Do(action) => self.perform(action),
            UiCommand::Visit(destination) => self.visit(&destination),
            UiCommand::Scope(scope) => self.change_scope(scope, None),
            UiCommand::Drill(scope) => {
                self.change_scope(scope, Some(self.stack.tab));
                self.stack.go_to_first_page(Tab::Nodes);
            }
            UiCommand::Environment(environment) => {
                self.shared.environment = environment;
                self.reload_all(Load::Fresh);
            }
            UiCommand::Source(source) => {
                if self.shared.source.replace(source).is_none() && self.shared.is_snapshot() {
                    self.as_scope_counter(banner::load_history);
                }
            }
            UiCommand::History(history) => self.shared.history = Some(history),
            UiCommand::Session(session) => self.switch_session(session),
            UiCommand::Say(news) => self.chrome.news = Some(news),
            UiCommand::FleetChanged => self.reload_all(Load::Refresh),
        }
    }

    /// Forgets all that belongs to the old site.
    fn switch_session(&mut self, session: Session) {
        self.shared.may_run = session.policy().permit().map(drop);
        self.shared.session = session;
        self.shared.source = None;
        self.shared.history = None;
        self.shared.surveyed = None;
        self.shared.kept_forms = Default::default();
        self.shared.narrowing = Scope::default();
        self.shared.environment = None;
        self.shared.starting_environment = None;
        self.earlier_scopes.clear();
        self.stack = Stack::new(self.stack.tab);
    }

    pub(super) fn clear_scope(&mut self) {
        let narrowing = std::mem::take(&mut self.shared.narrowing);
        let environment = self.shared.environment.take();
        self.earlier_scopes.push(PreviousScope { narrowing, drilled_from: None, environment });
        self.reload_all(Load::Fresh);
    }

    pub(super) fn change_scope(&mut self, scope: Scope, drilled_from: Option<Tab>) {
        let narrowing = std::mem::replace(&mut self.shared.narrowing, scope);
        self.earlier_scopes.push(PreviousScope { narrowing, drilled_from, environment: None });
        self.reload_all(Load::Fresh);
    }

    pub(super) fn reload_all(&mut self, why: Load) {
        for entry in self.stack.all() {
            entry.owe(why);
        }
    }
}
