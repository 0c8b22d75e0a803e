//! The parts of a node's page that are read only when they show.

use ratatui::layout::{Margin, Rect};

use crate::problem::Result;
use crate::source::queries::Resource;
use crate::text::fit;
use crate::triage::timeline::Entry;
use crate::tui::dialogs::text_page;
use crate::tui::screens::browse::declaration;
use crate::tui::widgets::{Cell, Column, TableView};
use crate::tui::{Canvas, Console, Loadable, Rich, Tone, take_last_rows};
use crate::views::display::short_place;
use crate::views::timeline::{self, TimelineList};
use crate::views::{Listing, View};

pub struct LazyPart<T> {
    pub table: TableView<T>,
    /// The listing's caveat, and the node's latest report when it was read.
    state: Loadable<(Option<String>, Option<String>)>,
}

impl<T: Send + Sync + 'static> LazyPart<T> {
    fn new(table: TableView<T>) -> Self {
        Self { table, state: Loadable::Loading }
    }

    pub fn is_older_than(&self, report: &Option<String>) -> bool {
        self.state.get().is_none_or(|(_, read_at)| read_at != report)
    }

    pub fn forget(&mut self) {
        self.state = Loadable::Loading;
    }

    pub fn show(&mut self, listing: Result<Listing<T>>, report: Option<String>, console: &mut Console) {
        let state = listing.map(|listing| {
            self.table.set_first_rows(listing.rows, console);
            (listing.caveat, report)
        });
        self.state.finish(state, console);
    }

    pub fn draw(&mut self, area: Rect, canvas: &mut Canvas) {
        let Some(mut area) = self.state.draw(area, canvas) else { return };
        if let Some((Some(caveat), _)) = self.state.get() {
            let lines = Rich::lines(caveat, Tone::Dim);
            canvas.lines(take_last_rows(&mut area, lines.len() as u16).inner(Margin::new(1, 0)), &lines);
        }
        self.table.draw(area, canvas);
    }
}

impl LazyPart<Entry> {
    pub fn timeline() -> Self {
        let mut columns = timeline::columns();
        columns.retain(|column| column.field != "count");
        Self::new(TableView::new(TimelineList::key, columns).when_empty("Nothing happened in the last week."))
    }
}

impl LazyPart<Resource> {
    pub fn catalog() -> Self {
        let kind = Column::new("type", |resource: &Resource| Cell::toned(&resource.kind, Tone::Field));
        Self::of_resources(vec![kind, Column::new("title", |resource: &Resource| Cell::text(&resource.title)).grow()])
    }

    pub fn classes() -> Self {
        Self::of_resources(vec![Column::new("class", |class: &Resource| Cell::text(class.title.to_lowercase())).grow()])
    }

    fn of_resources(mut columns: Vec<Column<Resource>>) -> Self {
        let place = Column::new("declared", |resource: &Resource| {
            Cell::toned(short_place(&resource.place().to_string()), Tone::Dim)
        });
        columns.push(place.optional());
        Self::new(TableView::new(|resource| resource.reference().into(), columns))
    }

    pub fn open_declaration(&mut self, console: &mut Console) {
        if let Some(resource) = self.table.selected() {
            console.open(text_page(fit(&resource.reference(), 60), declaration(resource, usize::MAX)));
        }
    }
}
