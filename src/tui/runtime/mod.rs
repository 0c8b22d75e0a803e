//! Where the console meets the world: the event loop, which carries out the app's effects, and the terminal.
//!
//! Start at `event_loop`. Its screen and input are a [`Terminal`], and its clock is tokio's, so tests run the very same
//! loop on a terminal in memory with time paused. `tty` is the real terminal, and `save` writes exported files.

mod event_loop;
mod save;
mod signals;
mod tty;

use std::io;
use std::panic::AssertUnwindSafe;
use std::process::{Command, ExitStatus};

use crossterm::event::Event;
use futures::FutureExt;
use tokio::sync::mpsc;

pub use self::event_loop::{NEWS_FRAME, run_on};
use self::tty::Tty;
use crate::problem::{Problem, Result};
use crate::tui::{App, Display, Message};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConsoleExit {
    Quit,
    /// The terminal died.
    HungUp,
    Signalled,
}

pub enum TerminalEvent {
    Input(Event),
    /// The screen has been set up afresh, and needs a frame.
    Cleared,
    Ended(ConsoleExit),
}

/// The screen and the keyboard, as the event loop needs them.
pub trait Terminal {
    /// Must lose nothing if it is dropped before it is ready.
    fn next_event(&mut self) -> impl Future<Output = Result<TerminalEvent>>;

    /// False once the terminal has died.
    fn is_there(&self) -> bool;

    fn draw(&mut self, app: &mut App);

    /// Sets the screen up afresh, so that all of the next frame is painted.
    fn reset(&mut self) -> Result<()>;

    fn copy(&mut self, text: &str);

    fn ring_bell(&mut self);

    fn set_mouse(&mut self, is_on: bool);

    /// Returns when the user brings the console back.
    fn suspend(&mut self) -> Result<()>;

    /// Leaves the terminal to an interactive program until it ends. A [`reset`](Self::reset) takes it back.
    fn hand_over(&mut self, command: Command) -> impl Future<Output = io::Result<ExitStatus>>;
}

/// Runs the console on the process's terminal. However it ends, the terminal is as it was found.
pub async fn run(app: &mut App, inbox: mpsc::UnboundedReceiver<Message>, display: Display) -> Result<ConsoleExit> {
    let mut tty = Tty::take_over(display)?;
    AssertUnwindSafe(run_on(&mut tty, app, inbox)).catch_unwind().await.unwrap_or_else(|_| Err(crashed()))
}

fn crashed() -> Problem {
    Problem::failed("the console met a bug of its own").next("Please report the message above.")
}
