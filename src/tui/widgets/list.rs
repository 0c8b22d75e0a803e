//! A whole page from a query and some columns, with refresh, filter, export, scope and run built in.

use std::sync::Arc;

use futures::FutureExt;
use futures::future::BoxFuture;
use ratatui::layout::Rect;

use super::TableView;
use crate::pql::Scope;
use crate::problem::Result;
use crate::tui::{
    Action, Canvas, Clock, Console, Cx, Input, Load, LoadState, Loadable, Offer, QueryContext, Rich, Screen, Tone,
    offer, take_last_rows,
};

type Fetch<T> = dyn Fn(QueryContext) -> BoxFuture<'static, Result<Vec<T>>> + Send + Sync;
type Caveat = dyn Fn(QueryContext, Clock) -> BoxFuture<'static, Result<Option<String>>> + Send + Sync;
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
    caveat: Option<Arc<Caveat>>,
    handlers: Vec<(Offer, Handler<T>)>,
    nodes: Option<Box<NodesOf<T>>>,
    heading: Option<Box<Describe<[T]>>>,
    detail: Option<(u16, Box<Describe<T>>)>,
}

impl<T: Send + Sync + 'static> List<T> {
    /// `fetch` runs on opening, on each change of scope and on each refresh.
    pub fn new<F>(
        title: impl Into<String>,
        table: TableView<T>,
        fetch: impl Fn(QueryContext) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<Vec<T>>> + Send + 'static,
    {
        let fetch = Arc::new(move |ask| fetch(ask).boxed());
        let title = title.into();
        let state = Loadable::Loading;
        Self {
            title,
            table,
            state,
            fetch,
            caveat: None,
            handlers: Vec::new(),
            nodes: None,
            heading: None,
            detail: None,
        }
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

    /// Finds why the rows may not be the whole truth. That shows above them, or in place of the words for no rows.
    #[must_use]
    pub fn caveat<F>(self, caveat: impl Fn(QueryContext, Clock) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Option<String>>> + Send + 'static,
    {
        Self { caveat: Some(Arc::new(move |ask, clock| caveat(ask, clock).boxed())), ..self }
    }

    /// A pane of `height` lines below the table, about the row under the cursor.
    #[must_use]
    pub fn detail(self, height: u16, detail: impl Fn(&T, &Clock) -> Vec<Rich> + 'static) -> Self {
        Self { detail: Some((height, Box::new(detail))), ..self }
    }

    fn chosen_nodes(&mut self) -> Option<Result<Scope>> {
        let chosen = self.table.chosen();
        self.nodes.as_ref().filter(|_| !chosen.is_empty()).map(|nodes| nodes(&chosen))
    }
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
        let fetch = self.fetch.clone();
        let caveat = self.caveat.clone();
        let clock = cx.clock();
        let load = move |ask: QueryContext| async move {
            let caveat = if let Some(caveat) = caveat { caveat(ask.clone(), clock).await? } else { None };
            Ok((fetch(ask).await?, caveat))
        };
        cx.query("rows", load, |list, loaded, cx| {
            let result = loaded.map(|(rows, caveat)| {
                list.table.set_rows(rows, cx);
                caveat
            });
            list.state.finish(result, cx);
        });
    }

    fn offers(&self) -> Vec<Offer> {
        let mut offers: Vec<Offer> = self.handlers.iter().map(|(offer, _)| offer.clone()).collect();
        if self.nodes.is_some() {
            let can_open = offers.iter().any(|offer| offer.action == Action::Open);
            offers.splice(..0, (!can_open).then(|| offer(Action::Open, "nodes")));
            offers.extend([
                offer(Action::Run, "run"),
                if can_open { offer(Action::Narrow, "nodes") } else { Action::Narrow.into() },
            ]);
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
            Some((_, Handler::Row(act))) => self.table.selected().into_iter().for_each(|row| act(row, cx)),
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

    fn export(&mut self) -> Option<crate::model::Table> {
        Some(self.table.export())
    }

    fn copy(&mut self) -> Option<String> {
        self.table.copy()
    }

    fn load_state(&self) -> LoadState {
        self.state.state()
    }
}
