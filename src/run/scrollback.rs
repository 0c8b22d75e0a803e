//! Turns a node's bytes into lines of styled text. No control character or escape sequence survives it.
//!
//! It is a line printer, not a terminal: colours, `\r`, backspace, tabs and erasing within the line work, and
//! anything that would leave the line is dropped.

use std::collections::VecDeque;
use std::sync::Arc;

use vte::{Params, Parser, Perform};

use super::journal::output::Frame;
use crate::text;

/// A longer line is broken, so that a stream with no line feeds stays cheap.
const LONGEST_LINE: usize = 4096;
/// The parser buffers a string sequence, such as a title, until it ends. One this long is abandoned.
const LONGEST_SILENCE: usize = 64 << 10;
/// Roughly what a line costs beyond its text.
const LINE_OVERHEAD: usize = 96;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Colour {
    Indexed(u8),
    Rgb(u8, u8, u8),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Pen {
    pub foreground: Option<Colour>,
    pub background: Option<Colour>,
    pub bold: bool,
    pub dim: bool,
    pub italic: bool,
    pub underline: bool,
    pub reverse: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OutputLine {
    pub source: Frame,
    pub text: String,
    /// Each pen applies from its byte offset to the next. Plain text has none.
    pub pens: Vec<(usize, Pen)>,
}

/// Hands on each line as it is completed. The two streams are kept apart, so neither can break the other's lines.
#[derive(Default)]
pub struct Printer {
    streams: [Carriage; 2],
}

#[derive(Default)]
struct Carriage {
    parser: Option<Box<Parser>>,
    cells: Vec<(char, Pen)>,
    column: usize,
    pen: Pen,
    silence: usize,
}

struct Printing<'a> {
    carriage: &'a mut Carriage,
    source: Frame,
    done: &'a mut dyn FnMut(OutputLine),
}

const SOURCES: [Frame; 2] = [Frame::Stdout, Frame::Stderr];

impl Printer {
    pub fn feed(&mut self, source: Frame, bytes: &[u8], done: &mut dyn FnMut(OutputLine)) {
        match source {
            Frame::Stdout | Frame::Stderr => {
                self.streams[usize::from(source == Frame::Stderr)].feed(source, bytes, done)
            }
            Frame::Result => self.finish(done),
            Frame::Note | Frame::Cut | Frame::Step => {
                self.finish(done);
                for line in String::from_utf8_lossy(bytes).lines() {
                    done(OutputLine { source, text: text::fit(line, LONGEST_LINE), pens: Vec::new() });
                }
            }
        }
    }

    /// The lines that have no line feed yet, such as a progress bar.
    pub fn unfinished(&self) -> impl Iterator<Item = OutputLine> {
        self.streams
            .iter()
            .zip(SOURCES)
            .filter(|(stream, _)| !stream.cells.is_empty())
            .map(|(s, source)| s.line(source))
    }

    pub fn finish(&mut self, done: &mut dyn FnMut(OutputLine)) {
        self.unfinished().for_each(done);
        *self = Self::default();
    }
}

impl Carriage {
    fn feed(&mut self, source: Frame, bytes: &[u8], done: &mut dyn FnMut(OutputLine)) {
        let mut parser = self.parser.take().unwrap_or_default();
        self.silence += bytes.len();
        parser.advance(&mut Printing { carriage: self, source, done }, bytes);
        self.parser = (self.silence <= LONGEST_SILENCE).then_some(parser);
    }

    fn line(&self, source: Frame) -> OutputLine {
        let mut line = OutputLine { source, text: String::with_capacity(self.cells.len()), pens: Vec::new() };
        for &(c, pen) in &self.cells {
            if pen != line.pens.last().map(|last| last.1).unwrap_or_default() {
                line.pens.push((line.text.len(), pen));
            }
            line.text.push(c);
        }
        line
    }
}

impl Printing<'_> {
    fn put(&mut self, c: char) {
        if self.carriage.column >= LONGEST_LINE {
            self.line_feed();
        }
        let Carriage { cells, column, pen, .. } = &mut *self.carriage;
        if cells.len() <= *column {
            cells.resize(*column + 1, (' ', Pen::default()));
        }
        cells[*column] = (c, *pen);
        *column += 1;
    }

    fn line_feed(&mut self) {
        (self.done)(self.carriage.line(self.source));
        self.carriage.cells.clear();
        self.carriage.column = 0;
    }
}

impl Perform for Printing<'_> {
    fn print(&mut self, c: char) {
        self.carriage.silence = 0;
        if matches!(c, ' '..='~') {
            return self.put(c);
        }
        for c in text::safe_line(c.encode_utf8(&mut [0; 4])).chars() {
            self.put(c);
        }
    }

    fn execute(&mut self, byte: u8) {
        self.carriage.silence = 0;
        let column = &mut self.carriage.column;
        match byte {
            b'\n' => self.line_feed(),
            b'\r' => *column = 0,
            b'\t' => *column = (*column / 8 + 1) * 8,
            0x08 => *column = column.saturating_sub(1),
            // A byte that is not UTF-8, which the parser takes for an eight-bit control.
            0x80.. => self.put(char::REPLACEMENT_CHARACTER),
            _ => {}
        }
    }

    fn csi_dispatch(&mut self, params: &Params, intermediates: &[u8], is_ignored: bool, action: char) {
        if is_ignored || !intermediates.is_empty() {
            return;
        }
        let first = usize::from(params.iter().next().and_then(|param| param.first().copied()).unwrap_or(0));
        let Carriage { cells, column, pen, .. } = &mut *self.carriage;
        match (action, first) {
            ('m', _) => pen.apply(params),
            ('K', 0) => cells.truncate(*column),
            ('K', 1) => {
                for cell in cells.iter_mut().take(*column + 1) {
                    *cell = (' ', Pen::default());
                }
            }
            ('K', _) => cells.clear(),
            // Short moves only, or a few bytes could make a line of thousands of spaces.
            ('G', ..=256) => *column = first.saturating_sub(1),
            ('C', ..=256) => *column += first.max(1),
            ('D', _) => *column = column.saturating_sub(first.max(1)),
            _ => {}
        }
    }
}

impl Pen {
    fn apply(&mut self, params: &Params) {
        let mut params = params.iter();
        while let Some([code, parts @ ..]) = params.next() {
            let basic = |first: u16, offset: u16| u8::try_from(code - first + offset).ok().map(Colour::Indexed);
            let mut extended = || match parts {
                [] => extended_colour(params.by_ref().flatten().copied()),
                // With colons, a colour space may stand between the 2 and the red.
                [2, _, rgb @ ..] if rgb.len() == 3 => extended_colour([2].iter().chain(rgb).copied()),
                _ => extended_colour(parts.iter().copied()),
            };
            match code {
                0 => *self = Self::default(),
                1 => self.bold = true,
                2 => self.dim = true,
                22 => (self.bold, self.dim) = (false, false),
                3 | 23 => self.italic = *code == 3,
                4 | 24 => self.underline = *code == 4,
                7 | 27 => self.reverse = *code == 7,
                30..=37 => self.foreground = basic(30, 0),
                90..=97 => self.foreground = basic(90, 8),
                40..=47 => self.background = basic(40, 0),
                100..=107 => self.background = basic(100, 8),
                38 => self.foreground = extended(),
                48 => self.background = extended(),
                39 => self.foreground = None,
                49 => self.background = None,
                _ => {}
            }
        }
    }
}

fn extended_colour(mut numbers: impl Iterator<Item = u16>) -> Option<Colour> {
    let mut next = || u8::try_from(numbers.next()?).ok();
    match next()? {
        5 => next().map(Colour::Indexed),
        2 => Some(Colour::Rgb(next()?, next()?, next()?)),
        _ => None,
    }
}

/// The latest lines of a node, within a memory budget.
pub struct Scrollback {
    printer: Printer,
    lines: VecDeque<Arc<OutputLine>>,
    dropped: usize,
    size: usize,
    budget: usize,
}

impl Scrollback {
    pub fn new(budget: usize) -> Self {
        Self { printer: Printer::default(), lines: VecDeque::new(), dropped: 0, size: 0, budget }
    }

    pub fn feed(&mut self, source: Frame, bytes: &[u8]) {
        let cost = |line: &OutputLine| LINE_OVERHEAD + line.text.len() + size_of_val(&line.pens[..]);
        self.printer.feed(source, bytes, &mut |line| {
            self.size += cost(&line);
            self.lines.push_back(Arc::new(line));
            while let Some(oldest) = self.lines.pop_front_if(|_| self.size > self.budget) {
                self.size -= cost(&oldest);
                self.dropped += 1;
            }
        });
    }

    /// How many lines came before the first that is kept.
    pub fn dropped(&self) -> usize {
        self.dropped
    }

    pub fn lines(&self) -> Vec<Arc<OutputLine>> {
        self.lines.iter().cloned().chain(self.printer.unfinished().map(Arc::new)).collect()
    }
}
