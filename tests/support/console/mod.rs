//! Drives the whole console in this process, with a paused clock: keys in, screen text out.
//!
//! It runs the real event loop on the demo or a snapshot. Time stands still while any work is in progress, and jumps
//! when there is none, so a test neither sleeps nor races. Use [`Terminal`](super::terminal::Terminal) for a real
//! server, whose time-outs a jumping clock would fire, and for what needs a terminal or a process of its own.

mod keys;
mod screen;

use std::cell::RefCell;
use std::pin::Pin;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use crossterm::event::{Event, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use pupdeck::cli::arguments::CommandLine;
use pupdeck::config::Paths;
use pupdeck::demo::fleet::Flavour;
use pupdeck::demo::{DEFAULT_NODES, Demo};
use pupdeck::pql::Selectors;
use pupdeck::problem::{Result, UserOption};
use pupdeck::session::{Options, Session};
use pupdeck::source::Source;
use pupdeck::tui::runtime::{self, ConsoleExit, NEWS_FRAME};
use pupdeck::tui::{App, Display, Setup};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use tokio::runtime::Runtime;
use tokio::sync::mpsc;

use self::screen::{MemoryTerminal, Shown};
use super::home::Home;
use super::terminal::ENTER;

/// How much of the console's time a test waits for something to show.
const PATIENCE: Duration = Duration::from_secs(60);
/// The paused clock takes even this step only once every task is idle.
const TICK: Duration = Duration::from_millis(1);

/// What a real start would take from the terminal and the environment.
pub struct Surroundings {
    /// Columns and rows.
    pub size: (u16, u16),
    pub display: Display,
    pub zone: TimeZone,
    pub demo_fleet: Flavour,
    /// Stops the demo's wall clock at this time.
    pub demo_time: Option<Timestamp>,
    /// Answers queries in place of the demo.
    pub source: Option<Arc<dyn Source>>,
}

impl Default for Surroundings {
    fn default() -> Self {
        Self {
            size: (120, 35),
            display: Display { has_colour: true, has_unicode: true },
            zone: TimeZone::UTC,
            demo_fleet: Flavour::Demo,
            demo_time: None,
            source: None,
        }
    }
}

pub struct Console {
    /// `None` once the console has ended.
    event_loop: Option<Pin<Box<dyn Future<Output = Result<ConsoleExit>>>>>,
    ending: Option<ConsoleExit>,
    keyboard: mpsc::UnboundedSender<Event>,
    shown: Rc<RefCell<Shown>>,
    runtime: Runtime,
}

impl Console {
    /// As `pupdeck ARGS` in `home`. The arguments must include `--demo` or `--snapshot`.
    pub fn start(home: &Home, args: &[&str], columns: u16, rows: u16) -> Self {
        Self::start_in(Surroundings { size: (columns, rows), ..Surroundings::default() }, home, args)
    }

    pub fn start_in(surroundings: Surroundings, home: &Home, args: &[&str]) -> Self {
        UserOption::name_with(pupdeck::cli::option_names::in_console);
        let flags = CommandLine::parse(["pupdeck"].iter().chain(args)).unwrap().shared;
        let session = open_session(flags.session.try_into().unwrap(), home, &surroundings);
        let selectors = Selectors::from(flags.selectors);
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().start_paused(true).build().unwrap();
        let (mut app, inbox) = runtime.block_on(async {
            let setup = pupdeck::cli::console::setup(&session, &selectors).await.unwrap();
            App::new(session, Setup { local_zone: surroundings.zone, ..setup })
        });
        let (keyboard, input) = mpsc::unbounded_channel();
        let shown = Rc::new(RefCell::new(Shown::blank(surroundings.size)));
        let mut terminal = MemoryTerminal { input, shown: shown.clone(), display: surroundings.display };
        let event_loop = Box::pin(async move { runtime::run_on(&mut terminal, &mut app, inbox).await });
        let mut console = Self { event_loop: Some(event_loop), ending: None, keyboard, shown, runtime };
        console.settle();
        console
    }

    /// Lets this much time pass, with all the work and the timers that fall in it.
    pub fn advance(&mut self, time: Duration) -> &mut Self {
        let Some(event_loop) = &mut self.event_loop else { return self };
        let _inside = self.runtime.enter();
        if let Ok(ending) = self.runtime.block_on(tokio::time::timeout(time, event_loop)) {
            self.ending = Some(ending.unwrap());
            self.event_loop = None;
        }
        self
    }

    /// Waits until all work that waits for no timer is done and drawn.
    pub fn settle(&mut self) -> &mut Self {
        self.advance(NEWS_FRAME + 2 * TICK)
    }

    /// Presses each key once the console has finished with the one before. Keys are written as for a terminal.
    pub fn send(&mut self, keys: &str) -> &mut Self {
        for key in keys::parse(keys) {
            self.keyboard.send(Event::Key(key)).expect("the console has ended");
            self.advance(TICK);
        }
        self.settle()
    }

    /// Presses all the keys before any background work can answer, as a fast typist on a slow link does.
    pub fn type_ahead(&mut self, keys: &str) -> &mut Self {
        for key in keys::parse(keys) {
            self.keyboard.send(Event::Key(key)).expect("the console has ended");
        }
        self.settle()
    }

    pub fn paste(&mut self, text: &str) -> &mut Self {
        self.input(Event::Paste(text.into()))
    }

    /// Goes to a screen or does an action through the palette.
    pub fn palette(&mut self, entry: &str) -> &mut Self {
        self.send(":").send(entry).send(ENTER)
    }

    /// Counted from 0.
    pub fn click(&mut self, column: u16, row: u16) -> &mut Self {
        let kind = MouseEventKind::Down(MouseButton::Left);
        self.input(Event::Mouse(MouseEvent { kind, column, row, modifiers: KeyModifiers::NONE }))
    }

    pub fn resize(&mut self, columns: u16, rows: u16) -> &mut Self {
        self.shown.borrow_mut().buffer = Buffer::empty(Rect::new(0, 0, columns, rows));
        self.input(Event::Resize(columns, rows))
    }

    fn input(&mut self, event: Event) -> &mut Self {
        self.keyboard.send(event).expect("the console has ended");
        self.settle()
    }

    /// Saves the screen's export as `name` in `home`, and returns what was written.
    #[track_caller]
    pub fn export(&mut self, home: &Home, name: &str) -> String {
        let path = home.path().join(name);
        self.send("E").sees("Save as").send("\x15").paste(path.to_str().unwrap()).send(ENTER).sees("Saved /");
        std::fs::read_to_string(path).unwrap()
    }

    pub fn text(&self) -> String {
        screen::text(&self.shown.borrow().buffer)
    }

    /// The screen's cells, with their colours.
    pub fn buffer(&self) -> Buffer {
        self.shown.borrow().buffer.clone()
    }

    /// Whether any frame so far has held `text`.
    pub fn has_ever_shown(&self, text: &str) -> bool {
        self.shown.borrow().frames.iter().any(|frame| frame.contains(text))
    }

    /// What was copied last.
    pub fn clipboard(&self) -> Option<String> {
        self.shown.borrow().clipboard.clone()
    }

    /// `None` while the console runs.
    pub fn ending(&self) -> Option<ConsoleExit> {
        self.ending
    }

    /// Lets time pass until the condition holds.
    #[track_caller]
    pub fn until(&mut self, what: &str, mut holds: impl FnMut(&mut Self) -> bool) -> &mut Self {
        let mut waited = Duration::ZERO;
        while !holds(self) {
            assert!(waited < PATIENCE, "never saw {what} on:\n{}", self.text());
            self.advance(NEWS_FRAME);
            waited += NEWS_FRAME;
        }
        self
    }

    #[track_caller]
    pub fn sees(&mut self, text: &str) -> &mut Self {
        self.until(&format!("{text:?}"), |console| console.text().contains(text))
    }

    #[track_caller]
    pub fn no_longer_sees(&mut self, text: &str) -> &mut Self {
        self.until(&format!("the end of {text:?}"), |console| !console.text().contains(text))
    }

    /// As things stand, with no time passing.
    #[track_caller]
    pub fn does_not_see(&mut self, text: &str) -> &mut Self {
        assert!(!self.text().contains(text), "saw {text:?} on:\n{}", self.text());
        self
    }
}

impl Drop for Console {
    fn drop(&mut self) {
        // Screens may hold timers, which must be dropped within their runtime.
        let _inside = self.runtime.enter();
        self.event_loop = None;
    }
}

/// The process's own home and working folder are the tester's, so every path is put below `home`.
fn open_session(mut options: Options, home: &Home, surroundings: &Surroundings) -> Session {
    assert!(options.demo || options.snapshot.is_some(), "a real server needs a real clock: use a Terminal");
    let Options { config, snapshot, project, inventory, control_repo, .. } = &mut options;
    for path in [config, snapshot, project, inventory, control_repo].into_iter().flatten() {
        *path = home.path().join(&path);
    }
    let paths =
        Paths { config_dir: home.path().join(".config/pupdeck"), state_dir: home.path().join(".local/state/pupdeck") };
    let demo_size = options.demo_nodes.map_or(DEFAULT_NODES, |nodes| nodes as usize);
    let session = Session::open_in(options, paths).unwrap();
    if let Some(source) = &surroundings.source {
        return session.with_source(source.clone()).unwrap();
    }
    if !session.is_demo() {
        return session;
    }
    session.with_demo(Demo::start_as(surroundings.demo_fleet, demo_size, surroundings.demo_time).unwrap())
}
