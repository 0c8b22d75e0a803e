//! Asks for one of the scope's nodes, and leads on to a page about it.

use ratatui::layout::Rect;

use super::parts::swap;
use crate::pql::Entity;
use crate::ui::widgets::{Cell, Column, Table};
use crate::ui::{Action, Ask, BoxedScreen, Canvas, Cx, Input, Layer, Load, Offer, Remote, Screen, offer};

struct NodePicker {
    title: String,
    state: Remote<()>,
    table: Table<String>,
    next: Box<dyn Fn(&str) -> BoxedScreen>,
}

pub fn pick_node(title: &str, next: impl Fn(&str) -> BoxedScreen + 'static) -> BoxedScreen {
    let columns = vec![Column::new("", |name: &String| Cell::text(name)).grow()];
    let table = Table::new(|name| name.into(), columns).sorted_by(0).always_filtering().when_empty("No nodes.");
    NodePicker { title: format!("{title}…"), state: Remote::Loading, table, next: Box::new(next) }.boxed()
}

impl Screen for NodePicker {
    fn title(&self) -> String {
        self.title.clone()
    }

    fn layer(&self) -> Layer {
        Layer::Dialog { width: 70, height: 16 }
    }

    fn load(&mut self, why: Load, cx: &mut Cx<Self>) {
        if why == Load::Refresh && self.state.get().is_some() {
            return;
        }
        let names = async |ask: Ask| ask.lens().names(Entity::Nodes, None).await;
        cx.query("names", names, |picker, names, cx| {
            let result = names.map(|names| picker.table.set_first_rows(names, cx));
            picker.state.finish(result, cx);
        });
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
        } else if let Some(name) = self.table.selected() {
            swap(cx, (self.next)(name));
        }
    }

    fn draw(&mut self, area: Rect, canvas: &mut Canvas) {
        if let Some(area) = self.state.draw(area, canvas) {
            self.table.draw(area, canvas);
        }
    }
}
