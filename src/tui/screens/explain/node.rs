//! One node's role, profiles and classes, each with the line that gave it.

use ratatui::layout::{Margin, Rect};
use serde_json::json;

use super::inquiry::NodeClassifier;
use super::{agreement, remark_lines};
use crate::classify::{ClassRow, ClassStatus, Classification, NodeClasses};
use crate::model;
use crate::pql::Scope;
use crate::terraform::{self, MachineMatch, MatchState};
use crate::text;
use crate::tui::widgets::{Cell, Column, TableView};
use crate::tui::{
    Action, Canvas, Cx, Input, Load, LoadState, Loadable, Offer, QueryContext, Rich, Screen, Tone, offer,
    take_last_rows,
};

/// More would crowd out the classes.
const MOST_REMARKS: usize = 4;

pub struct ClassesPage {
    certname: String,
    inquiry: NodeClassifier,
    heading: Loadable<Vec<Rich>>,
    /// What Terraform says of the node, where a state is set.
    owner: Option<Rich>,
    table: TableView<ClassRow>,
}

impl ClassesPage {
    pub fn new(certname: &str) -> Self {
        let columns = vec![
            Column::new("class", |row: &ClassRow| Cell::text(row.indented()))
                .exporting(|row| json!(row.class.to_string())),
            Column::new("state", |row: &ClassRow| Cell::Rich(standing(row.standing)))
                .exporting(|row| json!(row.standing.to_string())),
            Column::new("source", |row: &ClassRow| row.source().map_or(Cell::Empty, Cell::text)),
            Column::new("why", |row: &ClassRow| Cell::toned(row.why(), Tone::Dim)).grow(),
        ];
        let table = TableView::new(|row: &ClassRow| format!("{} {}", row.class, row.why()).into(), columns)
            .when_empty("Nothing gives this node a class. See [classify] in the settings.");
        Self {
            certname: certname.into(),
            inquiry: NodeClassifier::default(),
            heading: Loadable::Loading,
            owner: None,
            table,
        }
    }

    fn load_owner(&self, cx: &mut Cx<Self>) {
        if !cx.session.has_terraform_state() {
            return;
        }
        let certname = self.certname.clone();
        let find = |QueryContext { session, source, .. }| async move {
            let machines = session.machines(Vec::new(), None).await?;
            let scope = Scope::of_names([&certname]);
            let findings = terraform::check(machines, &*source, &scope, &session.settings().terraform).await?;
            Ok(findings.into_iter().find(|finding| finding.nodes.contains(&certname)))
        };
        cx.lasting_query("owner", find, |page, found, _| {
            let owner = found.map_or_else(|problem| Some(Rich::new(problem.cause, Tone::Error)), |it| it.map(owner));
            page.owner = owner.map(|owner| Rich::new("machine ", Tone::Dim).then(owner));
        });
    }
}

impl Screen for ClassesPage {
    fn title(&self) -> String {
        format!("Classes of {}", self.certname)
    }

    fn load(&mut self, why: Load, cx: &mut Cx<Self>) {
        self.heading.start(why);
        let inquiry = self.inquiry.clone();
        let certname = self.certname.clone();
        let explain = |context| inquiry.explain(context, certname);
        cx.query("classes", explain, |page, explained, cx| {
            let heading = explained.map(|(intent, node)| {
                let heading = heading(&intent, &node);
                page.table.set_rows(ClassRow::all(intent, &node), cx);
                heading
            });
            page.heading.finish(heading, cx);
        });
        if why == Load::Fresh {
            self.load_owner(cx);
        }
    }

    fn offers(&self) -> Vec<Offer> {
        let own =
            [offer(Action::Lookup, "hiera keys"), offer(Action::Open, "nodes with class"), offer(Action::Run, "run")];
        [self.table.offers(own), vec![Action::Export.into(), Action::Copy.into(), Action::Refresh.into()]].concat()
    }

    fn act(&mut self, action: Action, cx: &mut Cx<Self>) {
        match action {
            _ if self.table.act(action, cx) => {}
            Action::Refresh => {
                self.inquiry.start_afresh(cx);
                self.load_owner(cx);
            }
            Action::Lookup => cx.open(super::keys(&self.certname)),
            Action::Open if let Some(row) = self.table.selected() => cx.show_nodes(Scope::class(&row.class)),
            _ => {}
        }
    }

    fn input(&mut self, input: &Input, cx: &mut Cx<Self>) -> bool {
        self.table.input(input, cx)
    }

    fn draw(&mut self, area: Rect, canvas: &mut Canvas) {
        let (Some(area), Some(heading)) = (self.heading.draw(area, canvas), self.heading.get()) else { return };
        let lines: Vec<Rich> = heading[..1].iter().chain(&self.owner).chain(&heading[1..]).cloned().collect();
        let mut area = Rect { x: area.x, width: area.width, ..canvas.lines(area.inner(Margin::new(1, 0)), &lines) };
        let pane = take_last_rows(&mut area, 3);
        self.table.draw(area, canvas);
        if let Some(row) = self.table.cursor_row() {
            let inside = canvas.rule(pane, &Rich::from(&*row.class)).inner(Margin::new(1, 0));
            let source = row.source().map(|source| format!("{source}  ")).unwrap_or_default();
            canvas.lines(inside, &[Rich::from(source).and(row.why(), Tone::Dim)]);
        }
    }

    fn nodes(&mut self, _: &Scope) -> Option<Scope> {
        Some(Scope::of_names([&self.certname]))
    }

    fn export(&mut self) -> Option<model::Table> {
        Some(self.table.export())
    }

    fn copy(&mut self) -> Option<String> {
        self.table.copy()
    }

    fn load_state(&self) -> LoadState {
        self.heading.state()
    }
}

/// One line or more.
fn heading(intent: &Classification, node: &NodeClasses) -> Vec<Rich> {
    let role = match &intent.role {
        Some((role, source)) => {
            Rich::new("role ", Tone::Dim).and(role, Tone::Title).and(format!(" from {source}"), Tone::Dim)
        }
        None => Rich::new("no role", Tone::Dim),
    };
    let counts = [(&node.intended, "intended"), (&node.missing, "missing"), (&node.extra, "extra")];
    let counts = counts.iter().filter(|(classes, _)| !classes.is_empty());
    let counts = counts.map(|(classes, word)| Rich::from(format!("{} {word}", text::thousands(classes.len()))));
    let summary = Rich::join([agreement(node.state), role].into_iter().chain(counts), "   ");
    let mut remarks: Vec<Rich> = remark_lines(&intent.remarks).collect();
    if remarks.len() > MOST_REMARKS {
        let more = remarks.drain(MOST_REMARKS - 1..).count();
        remarks.push(Rich::new(format!("and {more} more, which `pupdeck classes --explain` lists"), Tone::Dim));
    }
    [vec![summary], remarks].concat()
}

fn owner(finding: MachineMatch) -> Rich {
    match finding.machine {
        Some(machine) if finding.state == MatchState::Matched => {
            Rich::from(machine.full_address()).and(" in workspace ", Tone::Dim).and(machine.workspace, Tone::Text)
        }
        Some(_) => Rich::new("ambiguous: see the Terraform screen", Tone::Warning),
        None => match (finding.pool, finding.state) {
            (Some(pool), _) => Rich::new("a member of ", Tone::Dim).and(pool, Tone::Text),
            (None, MatchState::Unknown) => Rich::new("unknown: perhaps in an autoscaling group", Tone::Dim),
            (None, _) => Rich::new("in no Terraform state", Tone::Dim),
        },
    }
}

fn standing(standing: ClassStatus) -> Rich {
    let (symbol, tone) = match standing {
        ClassStatus::Applied => ("✓", Tone::Good),
        ClassStatus::Missing => ("✗", Tone::Error),
        ClassStatus::Extra => ("●", Tone::Warning),
        ClassStatus::Intended => ("○", Tone::Unreported),
        ClassStatus::Conditional => ("?", Tone::Dim),
        ClassStatus::Dropped | ClassStatus::Indirect => ("·", Tone::Dim),
    };
    Rich::new(format!("{symbol} {standing}"), tone)
}
