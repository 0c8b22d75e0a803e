//! Picks one of many by typing part of it.

use std::borrow::Cow;
use std::ops::RangeInclusive;

use ratatui::layout::Rect;

use crate::problem::Result;
use crate::tui::widgets::{Cell, Column, TableView};
use crate::tui::{Action, BoxedScreen, Canvas, Console, Cx, Input, Layer, Load, Loadable, Offer, Screen, offer};

type Fetch<T> = fn(&mut Picker<T>, &mut Cx<Picker<T>>);
type Chosen<T> = dyn FnMut(T, &mut Console);

pub struct Picker<T> {
    title: String,
    width: u16,
    /// The fewest and the most rows that it makes room for.
    rows: RangeInclusive<usize>,
    items: Vec<T>,
    table: TableView<T>,
    state: Loadable<()>,
    fetch: Fetch<T>,
    chosen: Box<Chosen<T>>,
}

/// A picker of plain words.
pub fn choose<S: Screen>(
    cx: &mut Cx<S>,
    title: &str,
    words: Vec<String>,
    done: impl FnOnce(&mut S, String, &mut Cx<S>) + Send + 'static,
) {
    let columns = vec![Column::new("", |word: &String| Cell::text(word)).grow()];
    Picker::new(title, words, |word| word.into(), columns).open(cx, done);
}

impl<T: Clone + Send + Sync + 'static> Picker<T> {
    pub fn new(title: &str, items: Vec<T>, key: for<'a> fn(&'a T) -> Cow<'a, str>, columns: Vec<Column<T>>) -> Self {
        Self { items, ..Self::fetching(title, TableView::new(key, columns), |_, _| {}) }
    }

    /// For items that are not at hand. `fetch` runs on opening, and hands them to [`show`](Self::show).
    pub fn fetching(title: &str, table: TableView<T>, fetch: Fetch<T>) -> Self {
        Self {
            title: title.into(),
            width: 84,
            rows: 1..=22,
            items: Vec::new(),
            table: table.always_filtering(),
            state: Loadable::Loading,
            fetch,
            chosen: Box::new(|_, _| {}),
        }
    }

    #[must_use]
    pub fn sized(self, width: u16, rows: RangeInclusive<usize>) -> Self {
        Self { width, rows, ..self }
    }

    /// For more items that are not at hand. `fetch` runs on opening, and hands them to [`add`](Self::add).
    #[must_use]
    pub fn fetching_more(self, fetch: Fetch<T>) -> Self {
        Self { fetch, ..self }
    }

    pub fn add(&mut self, more: Vec<T>, console: &mut Console) {
        self.show(Ok([self.table.rows(), &more].concat()), console);
    }

    pub fn show(&mut self, items: Result<Vec<T>>, console: &mut Console) {
        let shown = items.map(|items| self.table.set_first_rows(items, console));
        self.state.finish(shown, console);
    }

    /// Answers the screen that opens it.
    pub fn open<S: Screen>(mut self, cx: &mut Cx<S>, done: impl FnOnce(&mut S, T, &mut Cx<S>) + Send + 'static) {
        let items = std::mem::take(&mut self.items);
        self.show(Ok(items), cx);
        let mut reply = Some(cx.reply(done));
        cx.open(self.then(move |item, console| {
            if let Some(reply) = reply.take() {
                reply.send(item);
            }
            console.close();
        }));
    }

    /// Leaves it to `chosen` to close the picker, so that it can refuse an item.
    pub fn then(self, chosen: impl FnMut(T, &mut Console) + 'static) -> BoxedScreen {
        Self { chosen: Box::new(chosen), ..self }.boxed()
    }
}

impl<T: Clone + Send + Sync + 'static> Screen for Picker<T> {
    fn title(&self) -> String {
        self.title.clone()
    }

    fn layer(&self) -> Layer {
        let rows = self.table.rows().len().clamp(*self.rows.start(), *self.rows.end());
        Layer::Dialog { width: self.width, height: rows as u16 + 2 }
    }

    /// A refresh would shift the items while someone chooses, so it only retries a failure.
    fn load(&mut self, why: Load, cx: &mut Cx<Self>) {
        if why == Load::Fresh || self.state.get().is_none() {
            (self.fetch)(self, cx);
        }
    }

    fn offers(&self) -> Vec<Offer> {
        vec![offer(Action::Open, "choose")]
    }

    fn input(&mut self, input: &Input, cx: &mut Cx<Self>) -> bool {
        self.table.input(input, cx)
    }

    fn act(&mut self, action: Action, cx: &mut Cx<Self>) {
        if action != Action::Open {
            self.table.act(action, cx);
        } else if let Some(item) = self.table.selected() {
            (self.chosen)(item.clone(), cx);
        }
    }

    fn draw(&mut self, area: Rect, canvas: &mut Canvas) {
        if let Some(area) = self.state.draw(area, canvas) {
            self.table.draw(area, canvas);
        }
    }
}
