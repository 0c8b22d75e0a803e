//! A whole page from a view, or from a query and some columns, with refresh, filter, export, scope and run built in.

use std::sync::Arc;

use futures::future::BoxFuture;
use futures::{FutureExt, TryFutureExt};
use ratatui::layout::Rect;

use super::TableView;
use crate::model::Table;
use crate::pql::Scope;
use crate::problem::Result;
use crate::tui::{
    Action, Canvas, Clock, Console, Cx, Input, Load, LoadState, Loadable, Offer, QueryContext, Rich, Screen, Tone,
    offer, take_last_rows,
};
use crate::views::{Listing, View};

type Fetch<T> = dyn Fn(QueryContext, Clock) -> BoxFuture<'static, Result<Listing<T>>> + Send + Sync;
type Export<T> = dyn Fn(&[&T]) -> Table;
type OnRow<T> = dyn Fn(&T, &mut Console);
type OnList = dyn Fn(&mut Console);
type NodesOf<T> = dyn Fn(&[&T]) -> Result<Scope>;
type Describe<T> = dyn Fn(&T, &Clock) -> Vec<Rich>;

enum Handler<T> {
    Row(Box<OnRow<T>>),
    List(Box<OnList>),
}

pub struct List<T> {
    title: String,
    table: TableView<T>,
    /// Holds the caveat, if one applies.
    state: Loadable<Option<String>>,
    fetch: Arc<Fetch<T>>,
    /// Some of the rows, which show while the rest come.
    fetch_first: Option<Arc<Fetch<T>>>,
    /// A view's own export, in place of the table's.
    export: Option<Box<Export<T>>>,
    handlers: Vec<(Offer, Handler<T>)>,
    nodes: Option<Box<NodesOf<T>>>,
    heading: Option<Box<Describe<[T]>>>,
    detail: Option<(u16, Box<Describe<T>>)>,
    refreshes_itself: bool,
}

impl<T: Send + Sync + 'static> List<T> {
    /// The page of a view, which loads on opening, on each change of scope and on each refresh.
    pub fn of<V: View<Row = T>>(view: V) -> Self {
        let view = Arc::new(view);
        let loading = view.clone();
        let fetch = move |context: QueryContext, clock: Clock| {
            let view = loading.clone();
            async move { view.load(&context.scoped(), &clock).await }.boxed()
        };
        let mut list = Self::fetching(view.title(), table_of(&*view), Arc::new(fetch));
        if let Some(nodes) = view.row_nodes() {
            list = list.nodes(move |rows| nodes.scope(rows, V::key));
        }
        Self { export: Some(Box::new(move |rows| view.export(rows))), ..list }
    }

    /// A list that only the console has. `fetch` runs whenever a view would load.
    pub fn new<F>(
        title: impl Into<String>,
        table: TableView<T>,
        fetch: impl Fn(QueryContext) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<Vec<T>>> + Send + 'static,
    {
        Self::fetching(title.into(), table, Arc::new(move |context, _| fetch(context).map_ok(Listing::from).boxed()))
    }

    fn fetching(title: String, table: TableView<T>, fetch: Arc<Fetch<T>>) -> Self {
        Self {
            title,
            table,
            state: Loadable::Loading,
            fetch,
            fetch_first: None,
            export: None,
            handlers: Vec::new(),
            nodes: None,
            heading: None,
            detail: None,
            refreshes_itself: true,
        }
    }

    /// Rows that come sooner than the whole list. They show first, below `caveat`.
    #[must_use]
    pub fn starting_with<F>(
        self,
        caveat: &'static str,
        fetch: impl Fn(QueryContext) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<Vec<T>>> + Send + 'static,
    {
        let listing = move |rows| Listing { caveat: Some(caveat.into()), ..Listing::from(rows) };
        Self { fetch_first: Some(Arc::new(move |context, _| fetch(context).map_ok(listing).boxed())), ..self }
    }

    /// Offers an action on the row under the cursor.
    #[must_use]
    pub fn on(mut self, action: Action, label: &'static str, act: impl Fn(&T, &mut Console) + 'static) -> Self {
        self.handlers.push((offer(action, label), Handler::Row(Box::new(act))));
        self
    }

    /// Offers an action that needs no row. To swap this list for another, close it and open that.
    #[must_use]
    pub fn on_list(mut self, action: Action, label: &'static str, act: impl Fn(&mut Console) + 'static) -> Self {
        self.handlers.push((offer(action, label).even_if_failed(), Handler::List(Box::new(act))));
        self
    }

    /// The nodes that the chosen rows stand for, within the scope. With this the list offers Run and Narrow, and Open
    /// shows those nodes unless it has another use.
    #[must_use]
    pub fn nodes(self, nodes: impl Fn(&[&T]) -> Result<Scope> + 'static) -> Self {
        Self { nodes: Some(Box::new(nodes)), ..self }
    }

    /// Lines above the table, made from all its rows on each frame.
    #[must_use]
    pub fn heading(self, heading: impl Fn(&[T], &Clock) -> Vec<Rich> + 'static) -> Self {
        Self { heading: Some(Box::new(heading)), ..self }
    }

    /// A pane of `height` lines below the table, about the row under the cursor.
    #[must_use]
    pub fn detail(self, height: u16, detail: impl Fn(&T, &Clock) -> Vec<Rich> + 'static) -> Self {
        Self { detail: Some((height, Box::new(detail))), ..self }
    }

    /// For a list that reads a day of reports or more: it refreshes only when asked.
    #[must_use]
    pub fn of_history(self) -> Self {
        Self { refreshes_itself: false, ..self }
    }

    fn load_whole(&self, cx: &mut Cx<Self>) {
        let fetch = self.fetch.clone();
        let clock = cx.clock();
        cx.query("rows", move |context| fetch(context, clock), Self::show);
    }

    fn show(&mut self, loaded: Result<Listing<T>>, cx: &mut Cx<Self>) {
        let result = loaded.map(|listing| {
            self.table.set_rows(listing.rows, cx);
            listing.caveat
        });
        self.state.finish(result, cx);
    }

    fn chosen_nodes(&mut self) -> Option<Result<Scope>> {
        let chosen = self.table.chosen();
        let nodes = self.nodes.as_ref()?;
        if chosen.is_empty() { None } else { Some(nodes(&chosen)) }
    }
}

/// An empty table with a view's columns. Rows that stand for nodes can be marked.
pub fn table_of<V: View>(view: &V) -> TableView<V::Row> {
    let table = TableView::new(V::key, view.columns()).when_empty(view.when_empty());
    if view.row_nodes().is_some() { table.with_marks() } else { table }
}

impl<T: Send + Sync + 'static> Screen for List<T> {
    fn title(&self) -> String {
        self.title.clone()
    }

    fn load(&mut self, why: Load, cx: &mut Cx<Self>) {
        self.state.start(why);
        if why == Load::Fresh {
            self.table.clear(cx);
        }
        let Some(fetch) = self.fetch_first.clone().filter(|_| why == Load::Fresh) else { return self.load_whole(cx) };
        let clock = cx.clock();
        cx.query(
            "rows",
            move |context| fetch(context, clock),
            |list, loaded, cx| {
                if loaded.is_ok() {
                    list.load_whole(cx);
                }
                list.show(loaded, cx);
            },
        );
    }

    fn offers(&self) -> Vec<Offer> {
        let mut offers: Vec<Offer> = self.handlers.iter().map(|(offer, _)| offer.clone()).collect();
        if self.nodes.is_some() {
            let has_own_open = offers.iter().any(|offer| offer.action == Action::Open);
            if has_own_open {
                offers.extend([offer(Action::Run, "run"), offer(Action::Narrow, "nodes")]);
            } else {
                offers.insert(0, offer(Action::Open, "nodes"));
                offers.extend([offer(Action::Run, "run"), Action::Narrow.into()]);
            }
        }
        let mut offers = self.table.offers(offers);
        offers.extend([Action::Export.into(), Action::Copy.into()]);
        offers
    }

    fn act(&mut self, action: Action, cx: &mut Cx<Self>) {
        if self.table.act(action, cx) {
            return;
        }
        match self.handlers.iter().find(|(offer, _)| offer.action == action) {
            Some((_, Handler::Row(act))) => {
                if let Some(row) = self.table.selected() {
                    act(row, cx);
                }
            }
            Some((_, Handler::List(act))) => act(cx),
            None => match self.chosen_nodes() {
                Some(Ok(nodes)) if action == Action::Open => cx.show_nodes(nodes),
                Some(Err(problem)) => cx.complain(problem),
                _ => {}
            },
        }
    }

    fn input(&mut self, input: &Input, cx: &mut Cx<Self>) -> bool {
        self.table.input(input, cx)
    }

    fn draw(&mut self, area: Rect, canvas: &mut Canvas) {
        let Some(mut area) = self.state.draw(area, canvas) else { return };
        if let Some(Some(caveat)) = self.state.get() {
            area = canvas.paragraph(area, &Rich::lines(caveat, Tone::Warning));
            if self.table.rows().is_empty() {
                return;
            }
        }
        if let Some(heading) = &self.heading {
            area = canvas.paragraph(area, &heading(self.table.rows(), &canvas.clock));
        }
        let height = self.detail.as_ref().map_or(0, |(height, _)| (height + 1).min(area.height / 2));
        let pane = take_last_rows(&mut area, height);
        self.table.draw(area, canvas);
        if let Some(((_, detail), row)) = self.detail.as_ref().zip(self.table.cursor_row()) {
            let inside = canvas.rule(pane, &Rich::default());
            canvas.paragraph(inside, &detail(row, &canvas.clock));
        }
    }

    fn nodes(&mut self, scope: &Scope) -> Option<Scope> {
        Some(scope.clone().and(self.chosen_nodes()?.ok()?))
    }

    fn selection_notes(&mut self) -> Vec<String> {
        self.table.selection_notes()
    }

    fn export(&mut self) -> Option<Table> {
        Some(match &self.export {
            Some(export) => export(&Vec::from_iter(self.table.shown())),
            None => self.table.export(),
        })
    }

    fn copy(&mut self) -> Option<String> {
        self.table.copy()
    }

    fn refreshes_itself(&self) -> bool {
        self.refreshes_itself
    }

    fn load_state(&self) -> LoadState {
        self.state.state()
    }
}
