//! Picks one of many by typing part of it.

use std::borrow::Cow;

use ratatui::layout::Rect;

use crate::ui::widgets::{Cell, Column, Table};
use crate::ui::{Action, Canvas, Cx, Input, Layer, Offer, Reply, Screen, offer};

pub struct Picker<T> {
    title: String,
    items: Vec<T>,
    table: Table<T>,
    reply: Option<Reply<T>>,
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
        Self { title: title.into(), items, table: Table::new(key, columns).always_filtering(), reply: None }
    }

    pub fn open<S: Screen>(mut self, cx: &mut Cx<S>, done: impl FnOnce(&mut S, T, &mut Cx<S>) + Send + 'static) {
        self.table.set_rows(std::mem::take(&mut self.items), cx);
        self.reply = Some(cx.reply(done));
        cx.open(self.boxed());
    }
}

impl<T: Clone + Send + Sync + 'static> Screen for Picker<T> {
    fn title(&self) -> String {
        self.title.clone()
    }

    fn layer(&self) -> Layer {
        Layer::Dialog { width: 84, height: self.table.rows().len().clamp(1, 22) as u16 + 2 }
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
        } else if let Some(item) = self.table.selected()
            && let Some(reply) = self.reply.take()
        {
            reply.send(item.clone());
            cx.close();
        }
    }

    fn draw(&mut self, area: Rect, canvas: &mut Canvas) {
        self.table.draw(area, canvas);
    }
}
