//! A terminal in memory.

use std::cell::RefCell;
use std::io;
use std::process::{Command, ExitStatus};
use std::rc::Rc;

use crossterm::event::Event;
use pupdeck::problem::Result;
use pupdeck::tui::runtime::{ConsoleExit, Terminal, TerminalEvent};
use pupdeck::tui::{App, Display};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use tokio::sync::mpsc;
use unicode_width::UnicodeWidthStr;

/// What the console has put out.
pub struct Shown {
    pub buffer: Buffer,
    /// The text of every frame that differed from the one before.
    pub frames: Vec<String>,
    pub clipboard: Option<String>,
}

impl Shown {
    pub fn blank((columns, rows): (u16, u16)) -> Self {
        Self { buffer: Buffer::empty(Rect::new(0, 0, columns, rows)), frames: Vec::new(), clipboard: None }
    }
}

pub struct MemoryTerminal {
    pub input: mpsc::UnboundedReceiver<Event>,
    pub shown: Rc<RefCell<Shown>>,
    pub display: Display,
}

impl Terminal for MemoryTerminal {
    async fn next_event(&mut self) -> Result<TerminalEvent> {
        Ok(self.input.recv().await.map_or(TerminalEvent::Ended(ConsoleExit::HungUp), TerminalEvent::Input))
    }

    fn is_there(&self) -> bool {
        true
    }

    fn draw(&mut self, app: &mut App) {
        let shown = &mut *self.shown.borrow_mut();
        shown.buffer.reset();
        app.draw(&mut shown.buffer);
        self.display.adapt(&mut shown.buffer);
        let frame = text(&shown.buffer);
        if shown.frames.last() != Some(&frame) {
            shown.frames.push(frame);
        }
    }

    fn reset(&mut self) -> Result<()> {
        Ok(())
    }

    fn copy(&mut self, text: &str) {
        self.shown.borrow_mut().clipboard = Some(text.into());
    }

    fn ring_bell(&mut self) {}

    fn set_mouse(&mut self, _: bool) {}

    fn suspend(&mut self) -> Result<()> {
        panic!("suspending needs a real terminal");
    }

    async fn hand_over(&mut self, command: Command) -> io::Result<ExitStatus> {
        panic!("{command:?} needs a real terminal");
    }
}

pub fn text(buffer: &Buffer) -> String {
    let mut lines = Vec::new();
    for row in 0..buffer.area.height {
        let mut line = String::new();
        let mut column = 0;
        while column < buffer.area.width {
            let symbol = buffer[(column, row)].symbol();
            line.push_str(symbol);
            // A wide character covers the next cell.
            column += symbol.width().max(1) as u16;
        }
        lines.push(line);
    }
    lines.join("\n")
}
