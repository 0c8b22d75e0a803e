//! The dialog that edits the scope, as rows or as raw PQL, with a live count.
//!
//! [`FilterDialog`] holds the rows. A row that is being typed is a `draft`; `typing` takes the keys, and `draw` draws.

mod draft;
mod draw;
mod saved;
mod typing;

use std::ops::Range;
use std::time::Duration;

use draft::{DraftStep, FilterDraft};
use ratatui::layout::Rect;

use super::completion_cache::{CompletionCache, HasCompletions};
use super::editor::{Dialect, Editor};
use crate::model::Node;
use crate::pql::builder::{BuilderRow, BuilderTest, FilterBuilder, Operator, RuleSubject, SiteConventions};
use crate::pql::{Entity, Query, Scope, SelectedColumn, SortKey, Versioned};
use crate::problem::Result;
use crate::session::Session;
use crate::source::queries::held_versions;
use crate::tui::widgets::moved;
use crate::tui::{Action, Canvas, Cx, Input, Layer, Load, Offer, QueryContext, Screen, SharedState, offer};

/// Each count costs the server a query, so it waits for a pause in the typing.
const COUNT_DELAY: Duration = Duration::from_millis(150);

const SAMPLE_SIZE: u64 = 60;

pub struct FilterDialog {
    site: SiteConventions,
    builder: FilterBuilder,
    /// The scope and the rows that the dialog opened with.
    original: (Scope, FilterBuilder),
    cursor: usize,
    edit: Option<Edit>,
    completions: CompletionCache,
    fetching_versions: Option<Versioned>,
    /// What the rows and the edit select now, with the PQL for it.
    preview: Option<(Scope, String)>,
    /// `None` while the preview is being counted.
    matches: Option<Result<usize>>,
    total: Option<usize>,
    /// The first of the matching nodes. `None` until they are asked for.
    sample: Option<Vec<String>>,
    /// Where the rows were drawn, and which came first.
    drawn: (Rect, usize),
}

/// Rows that are being typed.
struct Edit {
    /// Empty for a new row.
    replaces: Range<usize>,
    /// The text is the whole filter, so it spells out a row's `not` itself.
    is_whole: bool,
    entry: Entry,
}

enum Entry {
    Rule(Box<FilterDraft>),
    Raw(Box<Editor>),
}

impl FilterDialog {
    pub fn new(shared: &SharedState) -> Self {
        let site = SiteConventions::new(shared.session.naming(), shared.cutoff());
        let builder = FilterBuilder::of(&shared.narrowing, &site);
        let mut dialog = Self {
            site,
            original: (shared.narrowing.clone(), builder.clone()),
            cursor: builder.rows.len().saturating_sub(1),
            builder,
            edit: None,
            completions: CompletionCache::default(),
            fetching_versions: None,
            preview: None,
            matches: None,
            total: None,
            sample: None,
            drawn: Default::default(),
        };
        if dialog.builder.rows.is_empty() {
            dialog.add_row();
        }
        dialog
    }

    fn add_row(&mut self) {
        let end = self.builder.rows.len();
        self.edit = Some(Edit {
            replaces: end..end,
            is_whole: false,
            entry: Entry::Rule(Box::new(FilterDraft::at(DraftStep::Subject, ""))),
        });
    }

    fn raw_entry(&self, text: &str) -> Entry {
        Entry::Raw(Box::new(Editor::new(Dialect::Scope(self.site.cutoff), text)))
    }

    /// The rows as they would be if the edit were accepted, or `None` if it is not whole.
    fn edited(&self) -> Option<FilterBuilder> {
        let Some(Edit { replaces, is_whole, entry }) = &self.edit else { return Some(self.builder.clone()) };
        let old = self.builder.rows[replaces.clone()].first().filter(|_| !is_whole);
        let (is_alternative, is_negated) = old.map_or((false, false), |old| (old.is_alternative, old.is_negated));
        let row = |test| BuilderRow { is_alternative, is_negated, test };
        let rows = match entry {
            Entry::Rule(draft) => vec![row(BuilderTest::Rule(draft.rule(&self.site)?.ok()?))],
            Entry::Raw(editor) => {
                let scope = Scope::read(&editor.finished(), Some(self.site.cutoff)).ok()?;
                let has_alternative = self.builder.rows.get(replaces.end).is_some_and(|next| next.is_alternative);
                // Several rows in the place of one would change what `or` and `not` apply to.
                match is_alternative || is_negated || has_alternative {
                    true => vec![row(BuilderTest::Raw(scope))],
                    false => FilterBuilder::of(&scope, &self.site).rows,
                }
            }
        };
        let mut builder = self.builder.clone();
        builder.rows.splice(replaces.clone(), rows);
        Some(builder)
    }

    /// Ends the edit, if it is whole.
    fn accept(&mut self) -> bool {
        let Some(builder) = self.edited() else { return false };
        let after = self.edit.take().map_or(0, |edit| self.builder.rows.len() - edit.replaces.end);
        self.cursor = (builder.rows.len() - after).saturating_sub(1);
        self.builder = builder;
        true
    }

    fn scope_of(&self, builder: &FilterBuilder) -> Result<Scope> {
        // Untouched rows keep the words that their scope came with.
        Ok(if *builder == self.original.1 { self.original.0.clone() } else { builder.scope(&self.site)? })
    }

    fn apply(&mut self, cx: &mut Cx<Self>) {
        let scope = match self.scope_of(&self.builder) {
            Ok(scope) => scope,
            Err(problem) => return cx.complain(problem),
        };
        if !scope.orders_facts() {
            return finish(scope, cx);
        }
        let check = |session: Session| async move { session.check_scope(&scope).await.map(|()| scope) };
        cx.request("apply", check, |dialog, checked, cx| match checked {
            // The rows may have been changed meanwhile.
            _ if dialog.edit.is_some() => {}
            Ok(scope) if dialog.scope_of(&dialog.builder).as_ref() == Ok(&scope) => finish(scope, cx),
            Ok(_) => {}
            Err(problem) => cx.complain(problem),
        });
    }

    /// Brings the choices, the PQL and the count up to date.
    fn changed(&mut self, cx: &mut Cx<Self>) {
        let environment = cx.environment.as_ref().map(|(_, nodes)| nodes.clone()).unwrap_or_default();
        if let Some(Edit { entry: Entry::Rule(draft), .. }) = &mut self.edit {
            draft.suggest(environment.clone(), &self.site, &mut self.completions, cx);
        }
        self.fetch_versions(cx);
        let scope = match (self.edited(), &self.edit) {
            (Some(builder), _) => self.scope_of(&builder),
            // Half-typed PQL keeps the last count, which would otherwise jump on every key.
            (None, Some(Edit { entry: Entry::Raw(_), .. })) if self.preview.is_some() => return,
            (None, _) => self.scope_of(&self.builder),
        };
        match scope.map(|scope| scope.and(environment)) {
            Ok(scope) if self.preview.as_ref().is_some_and(|(shown, _)| *shown == scope) => {}
            Ok(scope) => self.count(scope, cx),
            Err(problem) => (self.preview, self.matches) = (None, Some(Err(problem))),
        }
        self.fetch_sample(cx);
    }

    /// For a row that is about to compare them.
    fn fetch_versions(&mut self, cx: &mut Cx<Self>) {
        let Some(Edit { entry: Entry::Rule(draft), .. }) = &self.edit else { return };
        let subject = match &draft.step {
            DraftStep::Operator(subject @ RuleSubject::Package(_))
            | DraftStep::Value(subject, Operator::BelowVersion) => subject.versioned(),
            _ => None,
        };
        let Some(subject) = subject.filter(|subject| !self.site.versions.contains_key(subject)) else { return };
        if self.fetching_versions.replace(subject.clone()).as_ref() == Some(&subject) {
            return;
        }
        let fetch =
            |context: QueryContext| async move { Ok((held_versions(&context.scoped(), &subject).await?, subject)) };
        cx.lasting_query("versions", fetch, |dialog, found, cx| match found {
            Ok((held, subject)) => {
                dialog.site.versions.insert(subject, held);
                dialog.changed(cx);
            }
            Err(problem) => cx.complain(problem),
        });
    }

    /// Only between edits, when the choices leave room for it.
    fn fetch_sample(&mut self, cx: &mut Cx<Self>) {
        let Some((scope, _)) = self.preview.as_ref().filter(|_| self.edit.is_none() && self.sample.is_none()) else {
            return;
        };
        let order_by = vec![SortKey { field: "certname".into(), descending: false }];
        let first = Query { order_by, limit: Some(SAMPLE_SIZE), ..scope.certnames() };
        let scope = scope.clone();
        self.sample = Some(Vec::new());
        let fetch = |context: QueryContext| async move {
            tokio::time::sleep(COUNT_DELAY).await;
            context.session.check_scope(&scope).await?;
            context.source.rows::<Node>(&first).await
        };
        // The count reports any failure.
        cx.query("sample", fetch, |dialog, nodes, _| {
            dialog.sample = Some(nodes.unwrap_or_default().into_iter().map(|node| node.certname).collect());
        });
    }

    fn count(&mut self, scope: Scope, cx: &mut Cx<Self>) {
        self.preview = Some((scope.clone(), scope.certnames().to_string()));
        self.matches = None;
        self.sample = None;
        cx.cancel("sample");
        let count = |context: QueryContext| async move {
            tokio::time::sleep(COUNT_DELAY).await;
            context.session.check_scope(&scope).await?;
            context.source.count(&scope.narrow(all_nodes())).await
        };
        cx.query("matches", count, |dialog, count, _| dialog.matches = Some(count));
    }

    fn act_on_rows(&mut self, action: Action, cx: &mut Cx<Self>) {
        let at = self.cursor;
        let count = self.builder.rows.len();
        match (action, self.builder.rows.get_mut(at)) {
            (Action::Open | Action::Submit, _) => self.apply(cx),
            (Action::Add, _) => self.add_row(),
            (Action::RawPql, _) => self.edit_all_as_text(),
            (Action::Negate, Some(row)) => row.is_negated ^= true,
            (Action::Join, Some(row)) => row.is_alternative ^= true,
            (Action::Delete, Some(_)) => {
                self.builder.remove(at);
                self.cursor = at.min(count.saturating_sub(2));
            }
            (Action::Edit, Some(row)) => {
                let entry = match row.test.clone() {
                    BuilderTest::Rule(rule) => Entry::Rule(Box::new(FilterDraft::editing(&rule))),
                    BuilderTest::Raw(scope) => self.raw_entry(&filter_text(&scope)),
                };
                self.edit = Some(Edit { replaces: at..at + 1, is_whole: false, entry });
            }
            _ => self.cursor = moved(action, at, count, count).unwrap_or(at),
        }
    }

    fn edit_all_as_text(&mut self) {
        let Ok(scope) = self.scope_of(&self.builder) else { return };
        let entry = self.raw_entry(&filter_text(&scope));
        self.edit = Some(Edit { replaces: 0..self.builder.rows.len(), is_whole: true, entry });
    }
}

fn finish(scope: Scope, cx: &mut Cx<FilterDialog>) {
    if scope != cx.narrowing {
        cx.set_scope(scope);
    }
    cx.close();
}

fn all_nodes() -> Query {
    Query::of(Entity::Nodes).select([SelectedColumn::count()])
}

fn filter_text(scope: &Scope) -> String {
    scope.filter().map(|filter| filter.to_string()).unwrap_or_default()
}

impl HasCompletions for FilterDialog {
    fn completions(&mut self) -> &mut CompletionCache {
        &mut self.completions
    }

    fn learned(&mut self, cx: &mut Cx<Self>) {
        if let Some(Edit { entry: Entry::Raw(editor), .. }) = &mut self.edit {
            editor.learned(&mut self.completions, cx);
        }
        self.changed(cx);
    }
}

impl Screen for FilterDialog {
    fn title(&self) -> String {
        "Filter".into()
    }

    fn layer(&self) -> Layer {
        Layer::Dialog { width: 100, height: 19 }
    }

    fn load(&mut self, why: Load, cx: &mut Cx<Self>) {
        if why == Load::Refresh {
            return;
        }

        let environment = cx.environment.as_ref().map(|(_, nodes)| nodes.clone()).unwrap_or_default();
        let total = |context: QueryContext| async move { context.source.count(&environment.narrow(all_nodes())).await };
        cx.query("total", total, |dialog, total, _| dialog.total = total.ok());
        self.changed(cx);
    }

    fn offers(&self) -> Vec<Offer> {
        let Some(edit) = &self.edit else {
            let mut offers = vec![offer(Action::Open, "apply"), offer(Action::Add, "add")];
            offers.extend((self.cursor > 0).then(|| offer(Action::Join, "and/or")));
            if !self.builder.rows.is_empty() {
                offers.extend([
                    offer(Action::Negate, "not"),
                    offer(Action::Edit, "edit"),
                    offer(Action::Delete, "delete"),
                ]);
            }
            offers.extend([offer(Action::Save, "save"), offer(Action::Saved, "saved"), offer(Action::RawPql, "PQL")]);
            offers.extend([offer(Action::Copy, "copy"), Action::Submit.into()]);
            return offers;
        };
        let (enter, other_form) = match &edit.entry {
            Entry::Rule(draft) => {
                (if matches!(draft.step, DraftStep::Value(..)) { "accept" } else { "choose" }, "raw PQL")
            }
            Entry::Raw(editor) => (if editor.menu.selected().is_some() { "choose" } else { "apply" }, "rows"),
        };
        let shown = [
            (Action::Open, enter),
            (Action::Complete, "complete"),
            (Action::RawPql, other_form),
            (Action::Back, "cancel"),
        ];
        let quiet = [Action::Save, Action::Saved, Action::Submit, Action::PreviousPane].map(Offer::from);
        shown.into_iter().map(|(action, label)| offer(action, label)).chain(quiet).collect()
    }

    fn input(&mut self, input: &Input, cx: &mut Cx<Self>) -> bool {
        let is_used = self.take_input(input, cx);
        if is_used {
            self.changed(cx);
        }
        is_used
    }

    fn act(&mut self, action: Action, cx: &mut Cx<Self>) {
        match self.edit.as_ref().map(|edit| &edit.entry) {
            _ if action == Action::Save => self.ask_for_a_name(cx),
            _ if action == Action::Saved => Self::pick_saved(cx),
            None => self.act_on_rows(action, cx),
            Some(Entry::Rule(_)) => self.act_on_draft(action, cx),
            Some(Entry::Raw(_)) => self.act_on_text(action, cx),
        }
        self.changed(cx);
    }

    fn draw(&mut self, area: Rect, canvas: &mut Canvas) {
        self.draw_all(area, canvas);
    }

    fn copy(&mut self) -> Option<String> {
        self.preview.as_ref().map(|(_, pql)| pql.clone())
    }

    fn is_animated(&self) -> bool {
        self.matches.is_none()
    }
}
