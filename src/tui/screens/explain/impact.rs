//! A change's preview: the groups of nodes that it changes alike, above the details of one.

use std::sync::Arc;

use ratatui::layout::{Margin, Rect};

use crate::impact::{Coverage, Expectation, Group, Impact};
use crate::jobs::JobRequest;
use crate::jobs::puppet::{CompiledIn, PuppetRun};
use crate::launch::targets::Selection;
use crate::launch::{self, Request};
use crate::pql::Scope;
use crate::problem::{Problem, Result};
use crate::text::{self, count_of};
use crate::tui::screens::launch::take_up;
use crate::tui::widgets::{TextField, moved};
use crate::tui::{
    Action, Canvas, Cx, Load, LoadState, Loadable, Offer, Rich, Screen, Tone, dialogs, offer, take_last_rows, take_rows,
};

const GUTTER: Margin = Margin::new(1, 0);

pub struct ImpactPage {
    from: String,
    /// `None` is the working tree.
    to: Option<String>,
    coverage: Coverage,
    impact: Loadable<Impact>,
    /// Set once it has ended, if catalogs were compiled.
    expectation: Option<Arc<Expectation>>,
    is_running: bool,
    cursor: usize,
    first_row: usize,
}

/// The groups come first.
enum Row<'a> {
    Group(&'a Group),
    Unknown { why: &'a str, nodes: &'a [String] },
}

fn rows(impact: &Impact) -> Vec<Row<'_>> {
    let unknown = impact.unknown.iter().map(|(why, nodes)| Row::Unknown { why, nodes });
    impact.groups.iter().map(Row::Group).chain(unknown).collect()
}

impl Row<'_> {
    fn nodes(&self) -> &[String] {
        match self {
            Self::Group(group) => &group.nodes,
            Self::Unknown { nodes, .. } => nodes,
        }
    }

    /// At most about `most` lines.
    fn description(&self, most: usize) -> Vec<Rich> {
        let names = text::fold_names(self.nodes().iter().map(String::as_str)).join(", ");
        let mut lines = vec![Rich::new(if most == usize::MAX { names } else { text::fit(&names, 150) }, Tone::Dim)];
        let group = match self {
            Self::Group(group) => group,
            Self::Unknown { why, .. } => return [lines, Rich::lines(why, Tone::Warning)].concat(),
        };
        lines.extend(group.error.iter().flat_map(|error| Rich::lines(error, Tone::Failed)));
        lines.extend(group.unknown.iter().map(|why| Rich::new(format!("there may be more: {why}"), Tone::Warning)));
        for change in group.changes.iter().take(most) {
            let place = change.place().unwrap_or_default();
            lines.push(Rich::new(&change.resource, Tone::Title).and(format!("  {place}"), Tone::Dim));
            let tone = |line: &str| match line.chars().next() {
                Some('+') => Tone::Good,
                Some('-') => Tone::Failed,
                _ => Tone::Dim,
            };
            lines.extend(change.details().iter().take(most).map(|line| Rich::new(format!("  {line}"), tone(line))));
        }
        lines
    }
}

impl ImpactPage {
    pub fn new() -> Self {
        let (from, coverage, impact) = ("HEAD".into(), Coverage::Inferred, Loadable::Loading);
        Self { from, to: None, coverage, impact, expectation: None, is_running: false, cursor: 0, first_row: 0 }
    }

    fn selected(&self) -> Option<Row<'_>> {
        rows(self.impact.get()?).into_iter().nth(self.cursor)
    }

    fn start(&mut self, cx: &mut Cx<Self>) {
        self.impact.start(Load::Fresh);
        self.expectation = None;
        self.is_running = true;
        let (from, to, scope, coverage) = (self.from.clone(), self.to.clone(), cx.scope(), self.coverage);
        cx.stream("preview", move |session, updates| async move {
            let updates = Arc::new(updates);
            let told = updates.clone();
            let ended = async {
                let preview = session.preview(from, to, scope, coverage).await?;
                let is_compiled = preview.catalogs.is_ok();
                let show = move |so_far| told.send(|page: &mut Self, cx| page.impact.finish(Ok(so_far), cx));
                preview
                    .run(show)
                    .await
                    .map(|(impact, expectation)| (impact, is_compiled.then(|| Arc::new(expectation))))
            };
            let ended = ended.await;
            updates.send(|page, cx| {
                page.is_running = false;
                page.expectation = ended.as_ref().ok().and_then(|(_, expectation)| expectation.clone());
                page.impact.finish(ended.map(|(impact, _)| impact), cx);
            });
        });
    }

    fn ask_for_revisions(&self, cx: &mut Cx<Self>) {
        let typed = TextField::new(Vec::from_iter([&self.from].into_iter().chain(&self.to).cloned()).join(" "));
        let parse = |typed: &str, _: &_| match Vec::from_iter(typed.split_whitespace())[..] {
            [from] => Ok((from.to_owned(), None)),
            [from, to] => Ok((from.to_owned(), Some(to.to_owned()))),
            _ => Err(Problem::usage("give one revision or two")),
        };
        let help = "FROM, to compare it with the working tree, or FROM TO.";
        dialogs::parsed_prompt(cx, "Revisions", help, typed, parse, |page: &mut Self, revisions, cx| {
            (page.from, page.to) = revisions;
            page.start(cx);
        });
    }

    /// With `ships`, the checkout goes to the nodes. Otherwise they get the code in their usual way.
    fn propose(&self, ships: bool, cx: &mut Cx<Self>) {
        let Some(expectation) = self.expectation.clone() else { return };
        let keep = move |session: crate::session::Session| {
            launch::blocking(move || {
                let run = PuppetRun { expect: Some(session.keep_expectation(&expectation)?), ..PuppetRun::default() };
                let job = match ships {
                    true => {
                        JobRequest::Apply { repo: session.control_repo_or_demos()?, run, compiled: CompiledIn::Node }
                    }
                    false => {
                        JobRequest::Puppet(PuppetRun { manifest: session.settings().puppet.manifest.clone(), ..run })
                    }
                };
                Ok(Request::Job { job, selection: Some(Selection::Certnames(expectation.groups.concat())) })
            })
        };
        cx.request("propose", keep, |_, request: Result<Request>, cx| match request {
            Ok(request) => cx.open(take_up(request)),
            Err(problem) => cx.complain(problem),
        });
    }

    fn draw_row(&self, line: Rect, row: &Row, impact: &Impact, is_selected: bool, canvas: &mut Canvas) {
        let (how, what, place) = match row {
            Row::Group(group) => {
                let tone = if group.error.is_some() { Tone::Failed } else { Tone::Text };
                let what = Rich::new(group.headline(impact.commonest()), tone);
                (
                    format!("compiled {}", text::thousands(group.compiled)),
                    what,
                    group.changes.first().and_then(|it| it.place()),
                )
            }
            Row::Unknown { why, .. } => ("? unknown".into(), Rich::new(*why, Tone::Warning), None),
        };
        let place = place.filter(|_| line.width >= 100).map(|place| format!(" {place} ")).unwrap_or_default();
        let rest = canvas.line_right(line, &Rich::new(place, Tone::Dim));
        let count = Rich::new(if is_selected { "▶" } else { " " }, Tone::Key)
            .and(format!("{:>6}  ", text::thousands(row.nodes().len())), Tone::Title);
        canvas.line(rest, &count.and(format!("{how:12} "), Tone::Dim).then(what));
        if is_selected {
            canvas.tint(line, Tone::Selected);
        }
    }
}

impl Screen for ImpactPage {
    fn title(&self) -> String {
        "Impact".into()
    }

    fn load(&mut self, why: Load, cx: &mut Cx<Self>) {
        if why == Load::Fresh {
            self.start(cx);
        }
    }

    fn offers(&self) -> Vec<Offer> {
        let mut offers = Vec::new();
        if self.expectation.as_ref().is_some_and(|expectation| !expectation.groups.is_empty()) {
            offers.push(offer(Action::Apply, "roll out"));
            offers.extend(self.to.is_none().then(|| offer(Action::Submit, "ship and apply")));
        }
        offers.extend([
            offer(Action::Open, "details"),
            offer(Action::Edit, "revisions").even_if_failed(),
            offer(Action::View, if self.coverage == Coverage::All { "infer" } else { "compile all" }),
            offer(Action::Narrow, "nodes"),
            offer(Action::Copy, "copy Markdown"),
            Action::Refresh.into(),
        ]);
        offers
    }

    fn act(&mut self, action: Action, cx: &mut Cx<Self>) {
        let count = self.impact.get().map_or(0, |impact| rows(impact).len());
        match (action, moved(action, self.cursor, count, 10)) {
            (_, Some(row)) => self.cursor = row,
            (Action::Open, _) => {
                if let Some(row) = self.selected() {
                    cx.open(dialogs::text_page(count_of(row.nodes().len(), "node"), row.description(usize::MAX)));
                }
            }
            (Action::Apply | Action::Submit, _) => self.propose(action == Action::Submit, cx),
            (Action::Edit, _) => self.ask_for_revisions(cx),
            (Action::View, _) => {
                self.coverage = if self.coverage == Coverage::All { Coverage::Inferred } else { Coverage::All };
                self.start(cx);
            }
            (Action::Refresh, _) => self.start(cx),
            _ => {}
        }
    }

    fn draw(&mut self, area: Rect, canvas: &mut Canvas) {
        let Some((mut area, impact)) = self.impact.draw(area, canvas).zip(self.impact.get()) else { return };
        let spinner = if self.is_running { canvas.spinner() } else { "" };
        let heading =
            Rich::new(format!("{} → {}   ", impact.from, impact.to), Tone::Title).and(impact.outline(), Tone::Text);
        canvas.line(take_rows(&mut area, 1).inner(GUTTER), &heading.and(format!(" {spinner}"), Tone::Accent));
        let notes: Vec<Rich> = impact
            .notes
            .iter()
            .flat_map(|it| Rich::new(it, Tone::Dim).wrap(area.width.saturating_sub(2).into()))
            .take(4)
            .collect();
        canvas.lines(take_last_rows(&mut area, notes.len() as u16).inner(GUTTER), &notes);
        let rows = rows(impact);
        let height = rows.len().min(usize::from(area.height * 2 / 5).max(1));
        self.cursor = self.cursor.min(rows.len().saturating_sub(1));
        self.first_row = self.first_row.clamp((self.cursor + 1).saturating_sub(height.max(1)), self.cursor);
        for (index, row) in rows.iter().enumerate().skip(self.first_row).take(height) {
            self.draw_row(take_rows(&mut area, 1), row, impact, index == self.cursor, canvas);
        }
        if let Some(row) = rows.get(self.cursor) {
            let size = if let Row::Group(group) = row { group.size() } else { count_of(row.nodes().len(), "node") };
            let inside = canvas.rule(area, &Rich::new(size, Tone::Dim)).inner(GUTTER);
            canvas.lines(inside, &row.description(inside.height.into()));
        }
    }

    fn nodes(&mut self, _: &Scope) -> Option<Scope> {
        Some(Scope::of_names(self.selected()?.nodes()))
    }

    fn copy(&mut self) -> Option<String> {
        self.impact.get().map(Impact::to_markdown)
    }

    fn load_state(&self) -> LoadState {
        self.impact.state()
    }

    fn refreshes_itself(&self) -> bool {
        false
    }

    fn is_animated(&self) -> bool {
        self.is_running
    }
}
