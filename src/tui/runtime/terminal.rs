//! Takes the terminal over, and gives it back on every way out.

use std::io::{self, IsTerminal, Write};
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

use crate::problem::{Problem, Result, ResultExt};
use crate::tui::{App, Display};

/// Clicks and the wheel only. crossterm's command also reports every movement, which floods a slow link.
const MOUSE_ON: &str = "\x1b[?1000h\x1b[?1006h";
const MOUSE_OFF: &str = "\x1b[?1006l\x1b[?1000l";

// Process-wide, because the panic hook is.
static IS_TAKEN_OVER: AtomicBool = AtomicBool::new(false);
static PANICKED: Notify = Notify::const_new();

/// Sends commands to the terminal in one write.
macro_rules! send {
    ($($command:expr),+) => {{
        let mut output = Output::default();
        _ = execute!(output, $($command),+);
    }};
}

/// Resolves once any thread has panicked.
pub async fn panicked() {
    PANICKED.notified().await;
}

/// False too once the terminal has died. Only the session's leader is sent SIGHUP, and a wrapper may not pass it on.
pub fn is_there() -> bool {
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

pub struct Terminal {
    screen: ratatui::Terminal<CrosstermBackend<Output>>,
    /// Unset while another program has the terminal, or its thread would steal that program's keys.
    keyboard: Option<EventStream>,
    display: Display,
    has_mouse: bool,
}

impl Terminal {
    pub fn take_over(display: Display) -> Result<Self> {
        if !is_there() {
            return Err(Problem::usage("the console needs a terminal")
                .next("In a script, use a subcommand such as `pupdeck nodes`. Over ssh, add -t."));
        }
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            restore();
            report(panic);
            PANICKED.notify_one();
        }));
        let mut terminal = Self { screen: blank_screen()?, keyboard: None, display, has_mouse: false };
        terminal.resume()?;
        Ok(terminal)
    }

    /// Sets the terminal up afresh, whatever another program has left it in, and repaints all of the next frame.
    pub fn resume(&mut self) -> Result<()> {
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

    /// Leaves the terminal to another program, until [`resume`](Self::resume).
    pub fn release(&mut self) {
        self.keyboard = None;
        restore();
    }

    /// Returns when the shell continues us, or at once if there is no shell with job control.
    pub fn suspend(&mut self) -> Result<()> {
        self.release();
        kill(Pid::from_raw(0), Signal::SIGTSTP).or_failed("cannot suspend")?;
        self.resume()
    }

    pub fn set_mouse(&mut self, is_on: bool) {
        self.has_mouse = is_on;
        send!(Print(if is_on { MOUSE_ON } else { MOUSE_OFF }));
    }

    pub fn copy(&mut self, text: &str) {
        send!(CopyToClipboard::to_clipboard_from(text));
    }

    /// Marks the frame's start and end, so that a terminal on a slow link can show it whole.
    pub fn draw(&mut self, app: &mut App) {
        if IS_TAKEN_OVER.load(Ordering::SeqCst) {
            _ = queue!(self.screen.backend_mut(), BeginSynchronizedUpdate);
            _ = self.screen.draw(|frame| {
                app.draw(frame);
                self.display.adapt(frame.buffer_mut());
            });
            send!(EndSynchronizedUpdate);
        }
    }

    /// `None` once the terminal has died.
    pub async fn next_event(&mut self) -> Option<Event> {
        self.keyboard.as_mut()?.next().await?.ok()
    }
}

fn blank_screen() -> Result<ratatui::Terminal<CrosstermBackend<Output>>> {
    ratatui::Terminal::new(CrosstermBackend::new(Output::default())).or_failed("cannot set up the terminal")
}

impl Drop for Terminal {
    fn drop(&mut self) {
        restore();
    }
}
