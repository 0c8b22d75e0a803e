//! The console's event loop, effect runner and terminal guard.

mod save;
mod terminal;

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::sync::{Notify, mpsc};
use tokio::time::{Instant, sleep_until};

use self::terminal::Terminal;
use crate::problem::{Problem, Result, ResultExt};
use crate::tui::{App, Display, Effect, Message};

/// Background news is drawn at most this often. A key is always drawn at once.
const NEWS_FRAME: Duration = Duration::from_millis(25);
const ANIMATION_FRAME: Duration = Duration::from_millis(125);
/// Ages count in seconds.
const IDLE_FRAME: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConsoleExit {
    Quit,
    /// The terminal died.
    HungUp,
    Signalled,
}

/// Runs the console. However it ends, the terminal is as it was found.
pub async fn run(app: &mut App, inbox: mpsc::UnboundedReceiver<Message>, display: Display) -> Result<ConsoleExit> {
    let signals = Signals::listen()?;
    let terminal = Terminal::take_over(display)?;
    let mut console = EventLoop { app, inbox, terminal, signals, computed: Arc::default() };
    AssertUnwindSafe(console.run()).catch_unwind().await.unwrap_or_else(|_| Err(crashed()))
}

fn crashed() -> Problem {
    Problem::failed("the console met a bug of its own").next("Please report the message above.")
}

struct Signals {
    hangup: Signal,
    terminate: Signal,
    interrupt: Signal,
    quit: Signal,
    continued: Signal,
}

impl Signals {
    fn listen() -> Result<Self> {
        let listen = |kind| signal(kind).or_failed("cannot listen for signals");
        Ok(Self {
            hangup: listen(SignalKind::hangup())?,
            terminate: listen(SignalKind::terminate())?,
            interrupt: listen(SignalKind::interrupt())?,
            quit: listen(SignalKind::quit())?,
            continued: listen(SignalKind::from_raw(nix::sys::signal::Signal::SIGCONT as i32))?,
        })
    }
}

struct EventLoop<'a> {
    app: &'a mut App,
    inbox: mpsc::UnboundedReceiver<Message>,
    terminal: Terminal,
    signals: Signals,
    computed: Arc<Notify>,
}

impl EventLoop<'_> {
    async fn run(&mut self) -> Result<ConsoleExit> {
        let mut next_frame = Instant::now();
        let mut last_frame = Instant::now();
        loop {
            if !self.inbox.is_empty() {
                next_frame = next_frame.min(last_frame + NEWS_FRAME);
            }
            if let Some(ending) = self.settle().await? {
                return Ok(ending);
            }
            if Instant::now() >= next_frame {
                if !terminal::is_there() {
                    return Ok(ConsoleExit::HungUp);
                }
                self.terminal.draw(self.app);
                last_frame = Instant::now();
                next_frame = last_frame + if self.app.is_animated() { ANIMATION_FRAME } else { IDLE_FRAME };
            }
            let soon = next_frame.min(last_frame + NEWS_FRAME);
            let Signals { hangup, terminate, interrupt, quit, continued } = &mut self.signals;
            next_frame = tokio::select! {
                biased;
                () = terminal::panicked() => return Err(crashed()),
                _ = hangup.recv() => return Ok(ConsoleExit::HungUp),
                _ = terminate.recv() => return Ok(ConsoleExit::Signalled),
                _ = interrupt.recv() => return Ok(ConsoleExit::Signalled),
                _ = quit.recv() => return Ok(ConsoleExit::Signalled),
                event = self.terminal.next_event() => {
                    let Some(event) = event else { return Ok(ConsoleExit::HungUp) };
                    self.app.handle(event);
                    last_frame
                }
                _ = continued.recv() => {
                    self.terminal.resume()?;
                    last_frame
                }
                () = self.computed.notified() => last_frame,
                Some(message) = self.inbox.recv() => {
                    self.app.receive(message);
                    soon
                }
                () = sleep_until(next_frame) => next_frame,
            };
        }
    }

    /// Delivers waiting messages and carries out the effects that follow, so that each key meets the screen that the
    /// keys before it have led to.
    async fn settle(&mut self) -> Result<Option<ConsoleExit>> {
        // Only those that are here now, so that a flood of them cannot keep keys waiting.
        for _ in 0..self.inbox.len() {
            if let Ok(message) = self.inbox.try_recv() {
                self.app.receive(message);
            }
        }
        for effect in self.app.take_effects() {
            match effect {
                Effect::Quit => return Ok(Some(ConsoleExit::Quit)),
                Effect::Spawn(work) => _ = tokio::spawn(work),
                Effect::Compute(work) => {
                    let computed = self.computed.clone();
                    tokio::task::spawn_blocking(move || {
                        work();
                        computed.notify_one();
                    });
                }
                Effect::Save { path, content, done } => {
                    tokio::task::spawn_blocking(move || done.send(save::new_private_file(&path, &content)));
                }
                Effect::Copy(text) => self.terminal.copy(&text),
                Effect::Mouse(is_on) => self.terminal.set_mouse(is_on),
                Effect::Redraw => self.terminal.resume()?,
                Effect::Suspend => self.terminal.suspend()?,
                Effect::HandOver { command, done } => {
                    self.terminal.release();
                    done.send(tokio::process::Command::from(*command).status().await);
                    // A Ctrl-C in that time was meant for the other program.
                    _ = (self.signals.interrupt.recv().now_or_never(), self.signals.quit.recv().now_or_never());
                    self.terminal.resume()?;
                }
            }
        }
        Ok(None)
    }
}
