//! Every node's output as one text, with the node's name before each line.
//!
//! The journal keeps no time for a line. A live run's lines come in the order of arrival, and earlier ones node by node.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::feed::PaneText;
use super::roster::short_names;
use crate::run::journal::output::OutputReader;
use crate::run::journal::{Journal, RunRecord};
use crate::run::scrollback::{OutputLine, Pen, Printer};
use crate::text;

const MOST_LINES: usize = 50_000;
const MOST_BYTES: usize = 16 << 20;
const READ_SLICE: u64 = 64 << 10;
/// After this it gives way to a frame, and goes on in the next round.
const TIME_SLICE: Duration = Duration::from_millis(40);

pub struct MergedOutput {
    labels: Vec<String>,
    /// A node's goes once all its output has been read.
    readers: Vec<Option<(OutputReader, Printer)>>,
    lines: VecDeque<Arc<OutputLine>>,
    size: usize,
    dropped: usize,
    next: usize,
    pub is_behind: bool,
}

impl MergedOutput {
    pub fn new(journal: &Journal, record: &RunRecord) -> Self {
        let names = short_names(record);
        let width = names.iter().map(|name| text::width(name)).max().unwrap_or(0).min(40);
        let reader = |node| Some((OutputReader::new(journal, record.id, node), Printer::default()));
        Self {
            labels: names.iter().map(|name| format!("{:width$} │ ", text::fit(name, width))).collect(),
            readers: (0..names.len()).map(reader).collect(),
            lines: VecDeque::new(),
            size: 0,
            dropped: 0,
            next: 0,
            is_behind: false,
        }
    }

    /// Says whether there are new lines.
    pub fn advance(&mut self, record: &RunRecord) -> bool {
        let began = Instant::now();
        let before = self.dropped + self.lines.len();
        self.is_behind = false;
        for node in std::mem::take(&mut self.next)..self.readers.len() {
            if began.elapsed() > TIME_SLICE {
                self.next = node;
                self.is_behind = true;
                break;
            }
            let state = &record.nodes[node];
            let Some((reader, printer)) = self.readers[node].as_mut().filter(|_| state.started.is_some()) else {
                continue;
            };
            let mut lines = Vec::new();
            let read =
                reader.read_some(READ_SLICE, |kind, bytes| printer.feed(kind, bytes, &mut |line| lines.push(line)));
            let has_more = read.is_ok_and(|size| size >= READ_SLICE);
            self.is_behind |= has_more;
            if state.ended.is_some() && !has_more {
                self.readers[node] = None;
            }
            for line in lines {
                self.add(node, line);
            }
        }
        self.dropped + self.lines.len() > before
    }

    fn add(&mut self, node: usize, line: OutputLine) {
        let label = &self.labels[node];
        let mut pens = vec![(0, Pen { dim: true, ..Pen::default() }), (label.len(), Pen::default())];
        pens.extend(line.pens.iter().map(|&(start, pen)| (start + label.len(), pen)));
        let text = format!("{label}{}", line.text);
        self.size += text.len();
        self.lines.push_back(Arc::new(OutputLine { source: line.source, text, pens }));
        while self.lines.len() > MOST_LINES || self.size > MOST_BYTES {
            self.size -= self.lines.pop_front().map_or(self.size, |oldest| oldest.text.len());
            self.dropped += 1;
        }
    }

    pub fn text(&self) -> PaneText {
        PaneText { lines: self.lines.iter().cloned().collect(), dropped: self.dropped, ..PaneText::default() }
    }
}
