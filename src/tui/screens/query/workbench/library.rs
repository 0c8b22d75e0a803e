//! The dialog of saved queries, presets and examples.

use std::path::PathBuf;

use ratatui::layout::Rect;

use crate::config::saved_queries::{SavedQueries, SavedQuery, read_presets};
use crate::problem::{Problem, Result};
use crate::session::Session;
use crate::text;
use crate::tui::screens::query::editor::coloured;
use crate::tui::screens::query::on_disk;
use crate::tui::widgets::{Cell, Column, TableView};
use crate::tui::{
    Action, Canvas, Cx, Input, Layer, Load, Offer, Reply, Rich, Screen, Tone, dialogs, offer, take_last_rows,
};

pub const EXAMPLES: [(&str, &str); 5] = [
    ("Operating systems", "inventory[facts.os.name, count()] { group by facts.os.name }"),
    ("Failed nodes", "nodes[certname, report_timestamp] { latest_report_status = \"failed\" }"),
    ("Failed resources", "events[certname, message] { latest_report? = true and status = \"failure\" }"),
    ("Classes in use", "resources[title, count()] { type = \"Class\" group by title }"),
    ("Latest reports", "reports[certname, status, end_time] { order by end_time desc limit 100 }"),
];

#[derive(Clone, PartialEq, strum::Display)]
#[strum(serialize_all = "lowercase")]
enum Shelf {
    Saved,
    Preset,
    Example,
}

#[derive(Clone)]
struct Entry {
    shelf: Shelf,
    query: SavedQuery,
}

pub struct Library {
    table: TableView<Entry>,
    problems: Vec<Problem>,
    reply: Option<Reply<SavedQuery>>,
}

/// The demo leaves nothing behind.
pub fn own_queries(session: &Session) -> SavedQueries {
    SavedQueries::in_folder(if session.is_demo() { &session.paths().state_dir } else { &session.paths().config_dir })
}

fn read_all(saved: &SavedQueries, presets: &[PathBuf]) -> Vec<Result<Entry>> {
    let own = saved.list().map(|own| own.into_iter().map(Ok).collect());
    let example =
        |(name, query): (&str, &str)| Ok(SavedQuery { name: name.into(), query: query.into(), ..Default::default() });
    let shelves = [(Shelf::Saved, own)]
        .into_iter()
        .chain(presets.iter().map(|path| (Shelf::Preset, read_presets(path))))
        .chain([(Shelf::Example, Ok(EXAMPLES.map(example).into()))]);
    let entries = shelves.flat_map(|(shelf, queries)| {
        let queries = queries.unwrap_or_else(|problem| vec![Err(problem)]).into_iter();
        queries.map(move |query| query.map(|query| Entry { shelf: shelf.clone(), query }))
    });
    entries.collect()
}

impl Library {
    pub fn new(reply: Reply<SavedQuery>) -> Self {
        let columns = vec![
            Column::new("", |entry: &Entry| Cell::text(&entry.query.name)),
            Column::new("", |entry: &Entry| Cell::toned(entry.shelf.to_string(), Tone::Dim)),
            Column::new("", |entry: &Entry| Cell::toned(entry.query.description.trim(), Tone::Dim)).grow(),
        ];
        let table = TableView::new(|entry: &Entry| format!("{} {}", entry.shelf, entry.query.name).into(), columns);
        Self { table: table.always_filtering().when_empty("Loading…"), problems: Vec::new(), reply: Some(reply) }
    }

    fn delete(name: String, cx: &mut Cx<Self>) {
        let delete = |session: Session| on_disk(move || own_queries(&session).delete(&name));
        cx.request("delete", delete, |library, deleted, cx| match deleted {
            Ok(()) => library.load(Load::Fresh, cx),
            Err(problem) => cx.complain(problem),
        });
    }
}

impl Screen for Library {
    fn title(&self) -> String {
        "Saved queries".into()
    }

    fn layer(&self) -> Layer {
        Layer::Dialog { width: 100, height: 18 }
    }

    fn load(&mut self, _: Load, cx: &mut Cx<Self>) {
        let read = |session: Session| {
            let settings = session.settings();
            let presets: Vec<PathBuf> = settings.queries.presets.iter().map(|path| settings.path(path)).collect();
            on_disk(move || Ok(read_all(&own_queries(&session), &presets)))
        };
        cx.request("entries", read, |library, entries, cx| {
            let entries = entries.unwrap_or_else(|problem| vec![Err(problem)]);
            library.problems = entries.iter().filter_map(|entry| entry.as_ref().err().cloned()).collect();
            library.table.set_first_rows(entries.into_iter().flatten().collect::<Vec<_>>(), cx);
        });
    }

    fn offers(&self) -> Vec<Offer> {
        let mut offers = vec![offer(Action::Open, "run")];
        if self.table.cursor_row().is_some_and(|entry| entry.shelf == Shelf::Saved) {
            offers.push(offer(Action::Delete, "delete").using_local_files());
        }
        offers
    }

    fn input(&mut self, input: &Input, cx: &mut Cx<Self>) -> bool {
        self.table.input(input, cx)
    }

    fn act(&mut self, action: Action, cx: &mut Cx<Self>) {
        match (action, self.table.selected().map(|entry| entry.query.clone())) {
            (Action::Open, Some(query)) => {
                if let Some(reply) = self.reply.take() {
                    reply.send(query.clone());
                }
                cx.close();
            }
            (Action::Open, None) => {}
            (Action::Delete, Some(SavedQuery { name, .. })) => {
                let question = format!("Delete the saved query \"{name}\"?");
                dialogs::confirm(cx, "Delete", &question, |_, cx| Self::delete(name, cx));
            }
            _ => _ = self.table.act(action, cx),
        }
    }

    fn draw(&mut self, mut area: Rect, canvas: &mut Canvas) {
        if let Some(first) = self.problems.first() {
            let count = Rich::new(format!("⚠ {} not loaded", self.problems.len()), Tone::Warning);
            let inside = canvas.rule(take_last_rows(&mut area, 4), &count);
            canvas.problem(inside, first);
        }
        let preview = canvas.rule(take_last_rows(&mut area, 4), &Rich::default());
        self.table.draw(area, canvas);
        if let Some(entry) = self.table.cursor_row() {
            canvas.lines(preview, &[coloured(&text::fit(&entry.query.query.replace('\n', " "), 400))]);
        }
    }
}
