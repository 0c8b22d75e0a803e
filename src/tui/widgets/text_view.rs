//! Long text that wraps, scrolls and can be searched. Only the visible lines are wrapped.

use ratatui::layout::{Margin, Rect};
use regex::Regex;

use super::SearchBox;
use crate::text;
use crate::tui::{Action, Canvas, Input, Offer, Rich, Tone, offer, take_last_rows, take_rows};

/// Longer lines are split, so that a megabyte on one line costs a frame no more than any other text.
const LONGEST_LINE: usize = 4096;

#[derive(Default)]
pub struct TextView {
    lines: Vec<Rich>,
    /// The first row on screen: a line, and a row of that line's wrapping.
    top: (usize, usize),
    /// How many parts of each line its later rows are indented past.
    label_parts: usize,
    body: Rect,
    search: SearchBox,
    pattern: Option<Regex>,
    matches: Vec<usize>,
    current_match: usize,
}

impl TextView {
    pub fn new(lines: Vec<Rich>) -> Self {
        let mut view = Self::default();
        view.set_lines(lines);
        view
    }

    /// Indents the later rows of a wrapped line past its first parts, to keep a log's first columns clear.
    #[must_use]
    pub fn hanging(self, label_parts: usize) -> Self {
        Self { label_parts, ..self }
    }

    /// Keeps the scroll position and the search.
    pub fn set_lines(&mut self, lines: Vec<Rich>) {
        self.lines = lines.into_iter().flat_map(split_if_long).collect();
        self.top = self.top.min((self.lines.len().saturating_sub(1), 0));
        self.find_matches();
    }

    pub fn scroll_to(&mut self, line: usize) {
        self.top = (line.min(self.lines.len().saturating_sub(1)), 0);
    }

    pub fn plain(&self) -> String {
        self.lines.iter().map(Rich::plain).collect::<Vec<_>>().join("\n")
    }

    /// The screen's own offers and then the view's, or only the search's while it is being typed.
    pub fn is_typing(&self) -> bool {
        self.search.is_typing()
    }

    pub fn offers(&self, own: impl IntoIterator<Item = Offer>) -> Vec<Offer> {
        if self.search.is_typing() {
            return self.search.offers("search");
        }
        let steps = self.pattern.iter().flat_map(|_| [offer(Action::NextMatch, "next"), Action::PreviousMatch.into()]);
        steps.chain(own).chain(self.search.offers("search")).collect()
    }

    pub fn input(&mut self, input: &Input) -> bool {
        let is_used = self.search.input(input);
        if is_used {
            self.find_matches();
            self.show_match(self.matches.partition_point(|&line| line < self.top.0));
        }
        is_used
    }

    /// Call this first: while the search is being typed, Open and Back are the view's.
    pub fn act(&mut self, action: Action) -> bool {
        let page = usize::from(self.body.height.saturating_sub(1)).max(1);
        match action {
            _ if self.search.act(action) => self.find_matches(),
            Action::Up => self.top = self.above(self.top, 1),
            Action::PageUp => self.top = self.above(self.top, page),
            Action::Down => self.scroll_down(1),
            Action::PageDown => self.scroll_down(page),
            Action::Top => self.top = (0, 0),
            Action::Bottom => self.top = self.lowest_top(),
            Action::NextMatch => self.show_match(self.current_match + 1),
            Action::PreviousMatch => self.show_match((self.current_match + self.matches.len()).saturating_sub(1)),
            _ => return false,
        }
        true
    }

    pub fn draw(&mut self, area: Rect, canvas: &mut Canvas) {
        let mut area = area.inner(Margin::new(1, 0));
        self.body = area;
        let has_status = self.search.is_shown() || (self.lowest_top() > (0, 0) && area.height > 4);
        let status = take_last_rows(&mut area, has_status.into());
        self.body = area;
        self.top = self.top.min(self.lowest_top());
        let rows = (self.top.0..self.lines.len()).flat_map(|line| self.wrapped(line)).skip(self.top.1);
        for row in rows.take(area.height.into()) {
            let place = take_rows(&mut area, 1);
            canvas.line(place, &row);
            let plain = row.plain();
            for found in self.pattern.iter().flat_map(|pattern| pattern.find_iter(&plain)) {
                let x = text::width(&plain[..found.start()]) as u16;
                let width = text::width(found.as_str()) as u16;
                canvas.tint(Rect { x: place.x + x, width, ..place }.intersection(place), Tone::Matched);
            }
        }
        let place = match (&self.pattern, self.matches.len()) {
            (None, _) => format!("line {}/{}", text::thousands(self.top.0 + 1), text::thousands(self.lines.len())),
            (Some(_), 0) => "no match".into(),
            (Some(_), count) => format!("match {}/{}", text::thousands(self.current_match + 1), text::thousands(count)),
        };
        let rest = canvas.line_right(status, &Rich::new(place, Tone::Dim));
        self.search.draw(rest, canvas);
    }

    fn find_matches(&mut self) {
        self.pattern = SearchBox::pattern(self.search.text());
        let is_match =
            |line: &Rich| self.pattern.iter().any(|pattern| line.0.iter().any(|(part, _)| pattern.is_match(part)));
        self.matches = (0..self.lines.len()).filter(|&line| is_match(&self.lines[line])).collect();
        self.current_match = self.current_match.min(self.matches.len().saturating_sub(1));
    }

    fn show_match(&mut self, index: usize) {
        if !self.matches.is_empty() {
            self.current_match = index % self.matches.len();
            self.scroll_to(self.matches[self.current_match]);
        }
    }

    fn wrapped(&self, line: usize) -> Vec<Rich> {
        self.lines[line].wrap_after(self.label_parts, self.body.width.into())
    }

    fn above(&self, (mut line, mut row): (usize, usize), mut rows: usize) -> (usize, usize) {
        while rows > row && line > 0 {
            rows -= row + 1;
            line -= 1;
            row = self.wrapped(line).len() - 1;
        }
        (line, row.saturating_sub(rows))
    }

    fn scroll_down(&mut self, rows: usize) {
        let places =
            (self.top.0..self.lines.len()).flat_map(|line| (0..self.wrapped(line).len()).map(move |row| (line, row)));
        self.top = places.skip(self.top.1).take(rows + 1).last().unwrap_or(self.top).min(self.lowest_top());
    }

    fn lowest_top(&self) -> (usize, usize) {
        self.above((self.lines.len(), 0), usize::from(self.body.height).max(1))
    }
}

fn split_if_long(line: Rich) -> Vec<Rich> {
    if line.0.iter().all(|(part, _)| part.len() <= LONGEST_LINE) {
        return vec![line];
    }
    let mut lines = vec![Rich::default()];
    for (part, tone) in &line.0 {
        let mut rest = part.as_str();
        while !rest.is_empty() {
            let (head, tail) = rest.split_at(rest.floor_char_boundary(LONGEST_LINE));
            if let Some(line) = lines.last_mut() {
                line.0.push((head.into(), *tone));
            }
            lines.extend((!tail.is_empty()).then(Rich::default));
            rest = tail;
        }
    }
    lines
}
