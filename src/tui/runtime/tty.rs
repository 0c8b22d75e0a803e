//! Takes the real terminal over, and gives it back on every way out.

use std::io::{self, IsTerminal, Write};
use std::process::{Command, ExitStatus};
use std::sync::atomic::{AtomicBool, Ordering};

use crossterm::clipboard::CopyToClipboard;
use crossterm::event::{DisableBracketedPaste, EnableBracketedPaste, Event, EventStream};
use crossterm::style::{Attribute, Print, SetAttribute};
use crossterm::terminal::{
    BeginSynchronizedUpdate, Clear, ClearType, EndSynchronizedUpdate, EnterAlternateScreen, LeaveAlternateScreen,
};
use crossterm::{cursor, execute, queue};
use futures::StreamExt;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use ratatui::backend::CrosstermBackend;
use tokio::sync::Notify;

use super::signals::{self, EndingSignals};
use super::{ConsoleExit, Terminal, TerminalEvent, crashed};
use crate::problem::{Problem, Result, ResultExt};
use crate::tui::{App, Display};

/// Clicks and the wheel only. crossterm's command also reports every movement, which floods a slow link.
const MOUSE_ON: &str = "\x1b[?1000h\x1b[?1006h";
const MOUSE_OFF: &str = "\x1b[?1006l\x1b[?1000l";

// Process-wide, because the panic hook is.
static IS_TAKEN_OVER: AtomicBool = AtomicBool::new(false);
/// Rung once any thread has panicked.
static PANICKED: Notify = Notify::const_new();

/// Sends commands to the terminal in one write.
macro_rules! send {
    ($($command:expr),+) => {{
        let mut output = Output::default();
        _ = execute!(output, $($command),+);
    }};
}

/// False too once the terminal has died. Only the session's leader is sent SIGHUP, and a wrapper may not pass it on.
fn has_terminal() -> bool {
    io::stdin().is_terminal() && io::stdout().is_terminal()
}

fn restore() {
    if IS_TAKEN_OVER.swap(false, Ordering::SeqCst) {
        let reset = SetAttribute(Attribute::Reset);
        send!(
            EndSynchronizedUpdate,
            Print(MOUSE_OFF),
            DisableBracketedPaste,
            reset,
            LeaveAlternateScreen,
            cursor::Show
        );
        _ = crossterm::terminal::disable_raw_mode();
    }
}

/// Sends a frame in one write, and never fails: a dead terminal is noticed on the input side, and runs must outlive it.
#[derive(Default)]
struct Output(Vec<u8>);

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        let mut stdout = io::stdout().lock();
        _ = stdout.write_all(&self.0).and_then(|()| stdout.flush());
        self.0.clear();
        Ok(())
    }
}

pub struct Tty {
    screen: ratatui::Terminal<CrosstermBackend<Output>>,
    /// Unset while another program has the terminal, or its thread would steal that program's keys.
    keyboard: Option<EventStream>,
    endings: EndingSignals,
    continued: tokio::signal::unix::Signal,
    display: Display,
    has_mouse: bool,
}

impl Tty {
    pub fn take_over(display: Display) -> Result<Self> {
        let endings = EndingSignals::listen()?;
        let continued = signals::listen_for_continue()?;
        if !has_terminal() {
            return Err(Problem::usage("the console needs a terminal")
                .next("In a script, use a subcommand such as `pupdeck nodes`. Over ssh, add -t."));
        }
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            restore();
            report(panic);
            PANICKED.notify_one();
        }));
        let mut tty = Self { screen: blank_screen()?, keyboard: None, endings, continued, display, has_mouse: false };
        tty.reset()?;
        Ok(tty)
    }

    fn release(&mut self) {
        self.keyboard = None;
        restore();
    }
}

impl Terminal for Tty {
    async fn next_event(&mut self) -> Result<TerminalEvent> {
        tokio::select! {
            biased;
            () = PANICKED.notified() => Err(crashed()),
            ending = self.endings.next() => Ok(TerminalEvent::Ended(ending)),
            input = next_input(&mut self.keyboard) => {
                Ok(input.map_or(TerminalEvent::Ended(ConsoleExit::HungUp), TerminalEvent::Input))
            }
            _ = self.continued.recv() => self.reset().map(|()| TerminalEvent::Cleared),
        }
    }

    fn is_there(&self) -> bool {
        has_terminal()
    }

    /// Marks the frame's start and end, so that a terminal on a slow link can show it whole.
    fn draw(&mut self, app: &mut App) {
        if !IS_TAKEN_OVER.load(Ordering::SeqCst) {
            return;
        }
        _ = queue!(self.screen.backend_mut(), BeginSynchronizedUpdate);
        _ = self.screen.draw(|frame| {
            if let Some(cursor) = app.draw(frame.buffer_mut()) {
                frame.set_cursor_position(cursor);
            }
            self.display.adapt(frame.buffer_mut());
        });
        send!(EndSynchronizedUpdate);
    }

    /// Works whatever state another program has left the terminal in.
    fn reset(&mut self) -> Result<()> {
        restore();
        crossterm::terminal::enable_raw_mode().or_failed("cannot set up the terminal")?;
        IS_TAKEN_OVER.store(true, Ordering::SeqCst);
        self.screen = blank_screen()?;
        // Now, while the terminal is known to be there: crossterm panics if it cannot open it.
        self.keyboard.get_or_insert_with(EventStream::new);
        send!(EnterAlternateScreen, Clear(ClearType::All), EnableBracketedPaste);
        self.set_mouse(self.has_mouse);
        Ok(())
    }

    fn copy(&mut self, text: &str) {
        send!(CopyToClipboard::to_clipboard_from(text));
    }

    fn ring_bell(&mut self) {
        send!(Print('\x07'));
    }

    fn set_mouse(&mut self, is_on: bool) {
        self.has_mouse = is_on;
        send!(Print(if is_on { MOUSE_ON } else { MOUSE_OFF }));
    }

    /// Returns at once if there is no shell with job control.
    fn suspend(&mut self) -> Result<()> {
        self.release();
        kill(Pid::from_raw(0), Signal::SIGTSTP).or_failed("cannot suspend")?;
        self.reset()
    }

    async fn hand_over(&mut self, command: Command) -> io::Result<ExitStatus> {
        self.release();
        let status = tokio::process::Command::from(command).status().await;
        self.endings.discard_typed();
        status
    }
}

/// `None` once the terminal has died.
async fn next_input(keyboard: &mut Option<EventStream>) -> Option<Event> {
    keyboard.as_mut()?.next().await?.ok()
}

fn blank_screen() -> Result<ratatui::Terminal<CrosstermBackend<Output>>> {
    // A serial line may not know its size.
    let viewport = match crossterm::terminal::size() {
        Ok((0, _) | (_, 0)) => ratatui::Viewport::Fixed(ratatui::layout::Rect::new(0, 0, 80, 24)),
        _ => ratatui::Viewport::Fullscreen,
    };
    let backend = CrosstermBackend::new(Output::default());
    ratatui::Terminal::with_options(backend, ratatui::TerminalOptions { viewport })
        .or_failed("cannot set up the terminal")
}

impl Drop for Tty {
    fn drop(&mut self) {
        restore();
    }
}
