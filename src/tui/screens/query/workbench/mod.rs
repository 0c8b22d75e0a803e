//! The Query screen: an editor above its answer.
//!
//! Start at [`Workbench`]. `answer.rs` shows the rows, and `recall.rs` and `library.rs` bring back earlier queries.

mod answer;
mod draw;
mod library;
mod recall;

use answer::QueryResults;
use crossterm::event::{KeyCode, KeyModifiers};
use ratatui::layout::Rect;
use recall::Recall;
use serde_json::Value;

use super::completion_cache::{CompletionCache, HasCompletions};
use super::editor::{Dialect, Editor};
use crate::pql::{self, Query, Scope};
use crate::problem::Problem;
use crate::tui::{
    Action, Canvas, Cx, Input, Link, Load, LoadState, Loadable, Offer, Rich, Screen, Tone, dialogs, offer,
};

pub struct Workbench {
    editor: Editor,
    is_editing: bool,
    completions: CompletionCache,
    recall: Recall,
    /// The query that was run last, and what came of it.
    asked: Option<(Query, Loadable<QueryResults>)>,
    is_scoped: bool,
    is_narrowed: bool,
    as_json: bool,
    editor_area: Rect,
}

impl Workbench {
    pub fn new() -> Self {
        Self {
            editor: Editor::new(Dialect::Query, ""),
            is_editing: true,
            completions: CompletionCache::default(),
            recall: Recall::default(),
            asked: None,
            is_scoped: false,
            is_narrowed: false,
            as_json: false,
            editor_area: Rect::ZERO,
        }
    }

    fn answer(&mut self) -> Option<&mut QueryResults> {
        self.asked.as_mut()?.1.get_mut()
    }

    fn is_running(&self) -> bool {
        matches!(self.asked, Some((_, Loadable::Loading)))
    }

    fn submit(&mut self, cx: &mut Cx<Self>) {
        let Some((query, text)) = self.editor.submit().and_then(|text| Some((pql::parse(&text).ok()?, text))) else {
            return;
        };
        self.remember(text, cx);
        self.asked = Some((query, Loadable::Loading));
        self.is_editing = false;
        self.ask_again(Load::Fresh, cx);
    }

    fn ask_again(&mut self, why: Load, cx: &mut Cx<Self>) {
        let Some((query, answer)) = &mut self.asked else { return };
        answer.start(why);
        self.is_scoped = query.entity.has_certname() && !cx.scope().is_everything();
        self.is_narrowed = cx.is_narrowed();
        let query = query.clone();
        cx.query(
            "rows",
            |context| answer::fetch(context, query),
            |workbench, fetched, cx| {
                let Some((query, answer)) = &mut workbench.asked else { return };
                let result = fetched.map(|fetched| QueryResults::new(query.clone(), fetched, workbench.as_json, cx));
                answer.finish(result, cx);
            },
        );
    }

    fn act_in_editor(&mut self, action: Action, cx: &mut Cx<Self>) {
        match action {
            _ if self.editor.act(action, &mut self.completions, cx) => {}
            Action::Open => self.submit(cx),
            Action::Back => self.is_editing = false,
            Action::Up | Action::Down => self.step_through_history(action),
            Action::History => self.pick_from_history(cx),
            _ => {}
        }
    }

    fn act_on_answer(&mut self, action: Action, cx: &mut Cx<Self>) {
        if self.answer().is_some_and(|answer| answer.act(action, cx)) {
            return;
        }
        let row =
            self.answer().and_then(QueryResults::selected).filter(|_| matches!(action, Action::Open | Action::Node));
        match (action, row.cloned()) {
            (Action::Open, Some(row)) => cx.open(dialogs::text_page("Row", row_lines(&row))),
            (Action::Node, Some(row)) => cx.follow(Link::Node(row["certname"].as_str().unwrap_or_default().into())),
            (Action::Open | Action::Edit | Action::NextPane, _) => self.is_editing = true,
            (Action::Add, _) => {
                self.editor.set("");
                self.is_editing = true;
            }
            (Action::Refresh, _) => self.ask_again(Load::Refresh, cx),
            (Action::Back, _) if self.is_running() => {
                cx.cancel("rows");
                self.asked = None;
                self.is_editing = true;
            }
            (Action::View, _) => {
                self.as_json ^= true;
                let as_json = self.as_json;
                if let Some(answer) = self.answer() {
                    answer.show_as_json(as_json, cx);
                }
            }
            (Action::Export, _) => cx.complain(
                Problem::usage("the screen holds only the first rows, so an export would be incomplete")
                    .next("Narrow the query, or run it with `pupdeck query`, which streams every row."),
            ),
            _ => {}
        }
    }

    /// No query starts with these, so on an empty line they keep their usual meaning, such as changing screens.
    fn is_shortcut(&self, input: &Input) -> bool {
        let Input::Key(key) = input else { return false };
        let starts_no_query = matches!(key.code, KeyCode::Char(c) if c == 'q' || !c.is_ascii_alphabetic());
        self.editor.is_blank() && starts_no_query && !key.modifiers.contains(KeyModifiers::CONTROL)
    }
}

/// Each field on lines of its own, with text that has several lines shown as it reads.
fn row_lines(row: &Value) -> Vec<Rich> {
    let field = |(name, value): (&String, &Value)| {
        let text = value.as_str().map_or_else(|| format!("{value:#}"), String::from);
        let name = Rich::new(format!("{name}: "), Tone::Field);
        match text.contains('\n') {
            true => [name]
                .into_iter()
                .chain(Rich::lines(&text, Tone::Text).into_iter().map(|line| Rich::from("  ").then(line)))
                .collect(),
            false => vec![name.then(Rich::value(value))],
        }
    };
    row.as_object().into_iter().flatten().flat_map(field).collect()
}

impl HasCompletions for Workbench {
    fn completions(&mut self) -> &mut CompletionCache {
        &mut self.completions
    }

    fn learned(&mut self, cx: &mut Cx<Self>) {
        self.editor.learned(&mut self.completions, cx);
    }
}

impl Screen for Workbench {
    fn title(&self) -> String {
        "Query".into()
    }

    /// A typed query may be costly, so the timer never repeats it.
    fn load(&mut self, why: Load, cx: &mut Cx<Self>) {
        if why == Load::Fresh {
            self.editor.shut_menu();
            self.completions.forget(cx);
            Self::load_history(cx);
        }
        // The user's query runs again only when asked, or if leaving the screen cut it short.
        if why == Load::Fresh || self.is_running() {
            self.ask_again(why, cx);
        }
    }

    fn offers(&self) -> Vec<Offer> {
        let save = (!self.editor.is_blank()).then(|| offer(Action::Save, "save"));
        if self.is_editing {
            let enter = offer(Action::Open, if self.editor.menu.selected().is_some() { "choose" } else { "run" });
            let recall = [offer(Action::Saved, "saved"), offer(Action::History, "history")];
            let typing = [enter, offer(Action::Complete, "complete")];
            return typing.into_iter().chain(recall).chain(save).chain([offer(Action::Back, "leave")]).collect();
        }
        let mut offers = vec![offer(Action::Edit, "edit"), offer(Action::Add, "new")];
        offers.extend(self.is_running().then(|| offer(Action::Back, "cancel")));
        offers.extend([Action::Open, Action::NextPane, Action::Refresh, Action::Saved].map(Offer::from));
        offers.extend(save.map(|save| save.action.into()));
        let Some(answer) = self.asked.as_ref().and_then(|(_, answer)| answer.get()) else { return offers };
        if answer.has_nodes() {
            offers.extend([offer(Action::Run, "run"), offer(Action::Narrow, "scope"), Action::Node.into()]);
        }
        let other_view = if self.as_json { "table" } else { "JSON" };
        offers.extend([offer(Action::View, other_view), offer(Action::Export, "export"), Action::Copy.into()]);
        answer.offers(offers)
    }

    fn input(&mut self, input: &Input, cx: &mut Cx<Self>) -> bool {
        if let Input::Click(position) = input {
            self.is_editing = self.editor_area.contains(*position);
            self.editor.shut_menu();
        }
        if self.is_editing {
            return !self.is_shortcut(input) && self.editor.input(input, &mut self.completions, cx);
        }
        self.answer().is_some_and(|answer| answer.input(input, cx))
    }

    fn act(&mut self, action: Action, cx: &mut Cx<Self>) {
        match action {
            Action::Saved => Self::open_library(cx),
            Action::Save => self.ask_for_a_name(cx),
            _ if self.is_editing => self.act_in_editor(action, cx),
            _ => self.act_on_answer(action, cx),
        }
    }

    fn draw(&mut self, area: Rect, canvas: &mut Canvas) {
        self.draw_all(area, canvas);
    }

    fn nodes(&mut self, scope: &Scope) -> Option<Scope> {
        let is_narrowed = self.is_narrowed;
        self.answer()?.nodes(scope, is_narrowed)
    }

    fn selection_notes(&mut self) -> Vec<String> {
        self.answer().map(QueryResults::selection_notes).unwrap_or_default()
    }

    fn export(&mut self) -> Option<crate::model::Table> {
        self.answer().filter(|answer| !answer.is_cut).map(QueryResults::export)
    }

    fn copy(&mut self) -> Option<String> {
        self.answer()?.copy()
    }

    /// A query that failed is not a failed page: the editor is still there.
    fn load_state(&self) -> LoadState {
        self.asked.as_ref().and_then(|(_, answer)| answer.freshness()).into()
    }

    fn is_animated(&self) -> bool {
        self.is_running()
    }
}
