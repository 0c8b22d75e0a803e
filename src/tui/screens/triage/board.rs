//! The data behind the overview and the radiator, loaded in the order that people need it.

use std::collections::HashSet;

use crate::problem::Result;
use crate::triage::{AffectedNode, Cause, FailureSurvey, Period, RunChart, SurveyedNodes, Tiles};
use crate::tui::{Cx, Freshness, Load, LoadState, Loadable, QueryContext, Screen};

#[derive(Default)]
pub struct Board {
    pub tiles: Loadable<Tiles>,
    pub causes: Loadable<Vec<Cause>>,
    pub chart: Loadable<RunChart>,
    pub period: Period,
    survey: FailureSurvey,
}

/// A screen that shows a [`Board`].
pub trait ShowsBoard: Screen {
    fn board(&mut self) -> &mut Board;

    fn causes_changed(&mut self, _cx: &mut Cx<Self>) {}
}

impl Board {
    /// The tiles and the plain failures come first. The logs and the chart would slow them on a small server.
    pub fn load<S: ShowsBoard>(&mut self, why: Load, cx: &mut Cx<S>) {
        if why == Load::Fresh {
            *self = Self { period: self.period, ..Self::default() };
            for slot in ["survey", "chart"] {
                cx.cancel(slot);
            }
        }
        let count = async |context: QueryContext| Tiles::load(&context.scoped()).await;
        cx.fetch("tiles", |screen| &mut screen.board().tiles, count);
        self.survey(true, cx);
    }

    pub fn switch_period<S: ShowsBoard>(&mut self, cx: &mut Cx<S>) {
        self.period = self.period.other();
        self.chart = Loadable::Loading;
        self.load_chart(cx);
    }

    fn load_chart<S: ShowsBoard>(&self, cx: &mut Cx<S>) {
        let chart = self.chart.get().cloned().unwrap_or_else(|| RunChart::empty(self.period));
        cx.fetch(
            "chart",
            |screen| &mut screen.board().chart,
            async move |context| chart.refreshed(&context.scoped()).await,
        );
    }

    /// The failures that the server can pick out show first, and the reading of every log follows.
    fn survey<S: ShowsBoard>(&self, then_chart: bool, cx: &mut Cx<S>) {
        let earlier = self.causes.get().map(|_| self.survey.clone());
        let work = async move |context: QueryContext| {
            let scoped = context.scoped();
            let (survey, nodes) = match earlier {
                Some(survey) => {
                    survey.refreshed_with_nodes(&scoped).await.map(|(survey, nodes)| (survey, Some(nodes)))?
                }
                None => (FailureSurvey::quick(&scoped).await?, None),
            };
            Ok((survey.causes(scoped.cutoff()), survey, nodes))
        };
        cx.query(
            "survey",
            work,
            move |screen, found: Result<(Vec<Cause>, FailureSurvey, Option<SurveyedNodes>)>, cx| {
                let board = screen.board();
                let is_partial = found.as_ref().is_ok_and(|(_, survey, _)| !survey.is_complete());
                let causes = found.map(|(causes, survey, nodes)| {
                    if let Some(nodes) = nodes {
                        cx.remember_nodes(nodes);
                    }
                    if let Some(chart) = board.chart.get_mut() {
                        chart.note_arrivals(survey.arrivals());
                    }
                    board.survey = survey;
                    causes
                });
                board.causes.finish(causes, cx);
                if then_chart {
                    board.load_chart(cx);
                }
                if is_partial {
                    board.survey(false, cx);
                }
                screen.causes_changed(cx);
            },
        );
    }

    pub fn has_read_all_logs(&self) -> bool {
        self.survey.is_complete()
    }

    /// How many troubled nodes pass a test.
    pub fn count_troubled(&self, test: impl Fn(&AffectedNode) -> bool) -> usize {
        let nodes = self.causes.get().into_iter().flatten().flat_map(|cause| &cause.nodes);
        nodes.filter(|node| test(node)).map(|node| &node.certname).collect::<HashSet<_>>().len()
    }

    /// That of the tiles, but stale if the causes are.
    pub fn load_state(&self) -> LoadState {
        let are_causes_stale = matches!(self.causes.state(), LoadState::Loaded(causes) if causes.is_stale);
        match self.tiles.state() {
            LoadState::Loaded(tiles) if are_causes_stale => LoadState::Loaded(Freshness { is_stale: true, ..tiles }),
            state => state,
        }
    }
}
