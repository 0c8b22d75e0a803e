//! The run dialog: first what and how, then the frozen targets and consent.

mod fields;
mod summary;

use std::sync::Arc;

use crossterm::event::KeyCode;
use ratatui::layout::Rect;

use self::fields::{FieldValues, Fields, JobRow};
use self::summary::{Summary, draw_rows};
use crate::jobs::command::CommandStep;
use crate::launch::targets::Selection;
use crate::launch::{LoginLine, Proposal, ResumeInputs, Work};
use crate::problem::{Problem, Result};
use crate::run::Amount;
use crate::run::journal::RunId;
use crate::session::Session;
use crate::text;
use crate::transport::Login;
use crate::tui::widgets::{TextField, moved};
use crate::tui::{
    Action, BoxedScreen, Canvas, Cx, Input, Layer, Link, Load, Offer, Rich, Screen, Tab, Tone, dialogs, offer,
    take_last_rows,
};

const WIDTH: u16 = 88;
const CAREFUL_LIMIT: Amount = Amount::Percent(10);

#[derive(Clone)]
pub enum Wanted {
    Command(Selection),
    Work(Selection, Work),
    Resume(RunId),
    Retry(RunId, Vec<usize>),
}

/// The nodes of a run whose job is still being chosen, with what has been typed for it so far.
#[derive(Clone)]
pub struct RunDraft {
    pub selection: Selection,
    typed: FieldValues,
}

impl RunDraft {
    #[must_use]
    pub fn on(self, selection: Selection) -> Self {
        Self { selection, ..self }
    }
}

impl From<Selection> for RunDraft {
    fn from(selection: Selection) -> Self {
        Self { selection, typed: FieldValues::default() }
    }
}

/// Makes the form that came before the dialog again.
pub type StepBack = Box<dyn FnOnce(RunDraft) -> BoxedScreen>;

pub struct RunDialog {
    wanted: Wanted,
    step_back: Option<StepBack>,
    fields: Fields,
    has_suggested: bool,
    summary: Option<Summary>,
    problem: Option<Problem>,
    stage: Stage,
    /// Inside the frame, as last drawn.
    width: u16,
}

enum Stage {
    Editing,
    /// The targets are being asked for afresh. Keys are ignored, so that nothing typed ahead can confirm.
    Checking,
    Confirming {
        count: TextField,
        first_row: usize,
    },
    Starting,
}

impl RunDialog {
    pub fn new(wanted: Wanted) -> Self {
        let fields = Fields::new(
            FieldValues::default(),
            if matches!(wanted, Wanted::Command(_)) { JobRow::Command } else { JobRow::None },
        );
        let step_back = None;
        let summary = None;
        let problem = None;
        Self { wanted, step_back, fields, has_suggested: false, summary, problem, stage: Stage::Editing, width: WIDTH }
    }

    /// With no work, it asks for a command.
    pub fn of_draft(RunDraft { selection, typed }: RunDraft, work: Option<Work>, step_back: Option<StepBack>) -> Self {
        let fields = Fields::new(typed, if work.is_none() { JobRow::Command } else { JobRow::None });
        let wanted = match work {
            Some(work) => Wanted::Work(selection, work),
            None => Wanted::Command(selection),
        };
        Self { fields, step_back, ..Self::new(wanted) }
    }

    fn propose(&mut self, cx: &mut Cx<Self>) {
        let wanted = self.wanted.clone();
        let login = self.fields.login();
        let command = self.fields.command.as_ref().and_then(|command| command.filled()).unwrap_or_default();
        // Rebuilding a step may ask for its secrets, which should happen once.
        let known = self
            .summary
            .as_ref()
            .filter(|_| login == Login::default() && matches!(wanted, Wanted::Resume(_) | Wanted::Retry(..)));
        let known = known.map(|summary| summary.proposal.clone());
        cx.stream("proposal", |session, updates| async move {
            let proposed = match known {
                Some(proposal) => Ok(proposal),
                None => propose(&session, wanted, &login, command).await,
            };
            let job = proposed.as_ref().ok().map(|proposal| proposal.job.clone());
            let summary = proposed.map(Summary::new);
            updates.send(|dialog, _| dialog.proposed(summary));
            if let Some(job) = job {
                let logins = session.describe_logins(&job).await;
                updates.send(|dialog, _| dialog.described(logins));
            }
        });
    }

    fn proposed(&mut self, summary: Result<Summary>) {
        let summary = match summary {
            Ok(summary) => self.summary.insert(summary),
            Err(problem) => {
                self.summary = None;
                return self.refuse(problem);
            }
        };
        if !std::mem::replace(&mut self.has_suggested, true) {
            let Proposal { job, needs_count, resumes, .. } = &summary.proposal;
            let mut rollout = job.rollout.clone();
            if *needs_count && resumes.is_none() {
                rollout.canary = rollout.canary.max(1);
                rollout.max_failures = rollout.max_failures.or(Some(CAREFUL_LIMIT));
            }
            self.fields.suggest(&rollout, job.reason.as_deref());
        }
    }

    fn described(&mut self, logins: Result<Vec<LoginLine>>) {
        let Some(summary) = &mut self.summary else { return };
        match logins {
            Ok(logins) => summary.logins = Some(logins),
            Err(problem) => return self.refuse(problem),
        }
        if matches!(self.stage, Stage::Checking) {
            match self.settle() {
                Ok(()) => self.stage = Stage::Confirming { count: TextField::default(), first_row: 0 },
                Err(problem) => self.refuse(problem),
            }
        }
    }

    /// Puts the form's rollout and reason into the proposal.
    fn settle(&mut self) -> Result<()> {
        let Some(Summary { proposal, .. }) = &mut self.summary else { return Ok(()) };
        proposal.job.rollout = self.fields.rollout(&proposal.job.rollout)?;
        proposal.job.reason = self.fields.reason();
        proposal.check_reason().map_err(|problem| {
            self.fields.focus_reason();
            Problem::usage(problem.cause)
        })
    }

    fn refuse(&mut self, problem: Problem) {
        self.problem = Some(problem);
        self.stage = Stage::Editing;
    }

    fn review(&mut self, cx: &mut Cx<Self>) {
        if let Some(command) = &self.fields.command
            && command.filled().is_none()
        {
            self.fields.form.focus_on(command.row);
            return self.refuse(Problem::usage("type a command first"));
        }
        self.problem = None;
        self.stage = Stage::Checking;
        self.propose(cx);
    }

    fn start(&mut self, cx: &mut Cx<Self>) {
        let Some(proposal) = self.summary.as_ref().map(|summary| summary.proposal.clone()) else { return };
        self.stage = Stage::Starting;
        cx.request(
            "start",
            |session| async move { session.start(proposal, Arc::new(session.active_runs().clone())).await },
            |dialog, started, cx| match started {
                Ok(run) => {
                    cx.close();
                    cx.go(Tab::Runs);
                    cx.follow(Link::Run(run.id()));
                    cx.fleet_changed();
                }
                Err(problem) => dialog.refuse(problem),
            },
        );
    }

    fn needs_count(&self) -> bool {
        self.summary.as_ref().is_some_and(|summary| summary.proposal.needs_count)
    }

    fn check_count(&mut self, cx: &mut Cx<Self>) {
        let (Stage::Confirming { count, .. }, Some(summary)) = (&mut self.stage, &self.summary) else { return };
        if std::mem::take(count).value().trim().replace(',', "") == summary.count().to_string() {
            return self.start(cx);
        }
        self.problem = Some(Problem::refused("that is not the number of nodes"));
    }

    fn recall(cx: &mut Cx<Self>) {
        let read = |session: Session| tokio::task::spawn_blocking(move || session.earlier_commands());
        cx.request(
            "earlier",
            move |session| async move { read(session).await },
            |_, commands, cx| {
                let commands = commands.unwrap_or_default();
                dialogs::choose(cx, "Earlier commands", commands, |dialog, command, _| {
                    if let Some(input) = &dialog.fields.command {
                        input.set(command);
                    }
                });
            },
        );
    }

    fn draw_form(&self, mut area: Rect, canvas: &mut Canvas) {
        let rows = match (&self.problem, &self.summary) {
            (Some(problem), _) => {
                let next = Rich::lines(problem.next_step.as_deref().unwrap_or_default(), Tone::Text);
                let lines = [Rich::lines(&format!("✗ {}", problem.cause), Tone::Error), next].concat();
                lines.iter().flat_map(|line| line.wrap(area.width.into())).collect()
            }
            (None, Some(summary)) if matches!(self.stage, Stage::Editing) => summary.rows(false, area.width),
            _ => vec![Rich::new(format!("{} Finding the nodes…", canvas.spinner()), Tone::Dim)],
        };
        let spare = area.height.saturating_sub(self.fields.form.row_count() as u16 + 1);
        let height = (rows.len() as u16 + 1).min(area.height / 2).max(spare);
        let below = canvas.rule(take_last_rows(&mut area, height), &Rich::default());
        draw_rows(below, &rows, 0, canvas);
        canvas.text(take_last_rows(&mut area, 1), self.fields.form.help(), Tone::Dim);
        self.fields.form.draw(area, matches!(self.stage, Stage::Editing), canvas);
    }

    fn draw_confirmation(&self, mut area: Rect, summary: &Summary, canvas: &mut Canvas) {
        let mut line = canvas.rule(take_last_rows(&mut area, 2), &Rich::default());
        let nodes = text::count_of(summary.count(), "node");
        let Stage::Confirming { count, first_row } = &self.stage else {
            draw_rows(area, &summary.rows(true, area.width), 0, canvas);
            canvas.text(line, "Starting…", Tone::Dim);
            return;
        };
        draw_rows(area, &summary.rows(true, area.width), *first_row, canvas);
        if let Some(problem) = &self.problem {
            line = canvas.line_right(line, &Rich::new(&problem.cause, Tone::Error));
        }
        if self.needs_count() {
            let rest = canvas.text(line, &format!("To run on {nodes}, type their number: "), Tone::Warning);
            count.draw(rest, true, canvas);
        } else {
            canvas.line(line, &Rich::from(format!("Run on {nodes}?  ")).and("y", Tone::Key).and(" yes", Tone::Text));
        }
    }
}

async fn propose(session: &Session, wanted: Wanted, login: &Login, command: String) -> Result<Proposal> {
    let afresh = ResumeInputs { login, env: &[], prompter: session.active_runs() };
    match wanted {
        Wanted::Command(nodes) => session.propose(Work::command(CommandStep::new(command)), &nodes, login).await,
        Wanted::Work(nodes, work) => session.propose(work, &nodes, login).await,
        Wanted::Resume(id) => session.propose_resume(id, afresh).await,
        Wanted::Retry(id, nodes) => session.propose_retry(id, &nodes, afresh).await,
    }
}

impl Screen for RunDialog {
    fn title(&self) -> String {
        match (&self.stage, &self.wanted) {
            (Stage::Confirming { .. } | Stage::Starting, _) => "Confirm the run".into(),
            (_, Wanted::Command(_)) => "Run a command".into(),
            (_, Wanted::Work(_, work)) => text::fit(&work.title, 70),
            (_, Wanted::Resume(id)) => format!("Resume run {id}"),
            (_, Wanted::Retry(id, _)) => format!("Retry the failures of run {id}"),
        }
    }

    fn layer(&self) -> Layer {
        let height = match (&self.stage, &self.summary) {
            (Stage::Confirming { .. } | Stage::Starting, Some(summary)) => {
                summary.rows(true, self.width).len().min(30) + 2
            }
            _ => self.fields.form.row_count() + 7,
        };
        Layer::Dialog { width: WIDTH, height: height as u16 }
    }

    /// A refresh must not change targets that are on show.
    fn load(&mut self, why: Load, cx: &mut Cx<Self>) {
        if let Err(problem) = cx.session.policy().permit() {
            cx.close();
            cx.complain(problem);
        } else if why == Load::Fresh && matches!(self.stage, Stage::Editing) {
            self.propose(cx);
        }
    }

    fn offers(&self) -> Vec<Offer> {
        match self.stage {
            Stage::Editing => {
                let for_commands = [offer(Action::Jobs, "Puppet, tasks…"), offer(Action::History, "earlier")];
                let for_commands = for_commands.into_iter().filter(|_| matches!(self.wanted, Wanted::Command(_)));
                [offer(Action::Open, "review")]
                    .into_iter()
                    .chain(self.fields.form.offers())
                    .chain(for_commands)
                    .chain(self.step_back.iter().map(|_| offer(Action::Back, "back")))
                    .collect()
            }
            Stage::Confirming { .. } if self.needs_count() => {
                vec![offer(Action::Open, "run"), offer(Action::Back, "edit")]
            }
            Stage::Confirming { .. } | Stage::Checking => vec![offer(Action::Back, "edit")],
            Stage::Starting => Vec::new(),
        }
    }

    fn input(&mut self, input: &Input, cx: &mut Cx<Self>) -> bool {
        let needs_count = self.needs_count();
        match (&mut self.stage, input) {
            (Stage::Editing, _) => return self.fields.form.input(input),
            (Stage::Confirming { .. }, Input::Paste(_)) => {
                self.problem = Some(Problem::refused("a paste never confirms"))
            }
            (Stage::Confirming { count, .. }, _) if needs_count => return count.input(input),
            (Stage::Confirming { .. }, Input::Key(key)) if matches!(key.code, KeyCode::Char('y' | 'Y')) => {
                self.start(cx)
            }
            _ => return false,
        }
        true
    }

    fn act(&mut self, action: Action, cx: &mut Cx<Self>) {
        match (&mut self.stage, action, &self.wanted) {
            (Stage::Editing, Action::Open, _) => self.review(cx),
            (Stage::Editing, Action::History, _) => Self::recall(cx),
            (Stage::Editing, Action::Jobs, Wanted::Command(selection)) => {
                cx.close();
                cx.open(super::choose(RunDraft { selection: selection.clone(), typed: self.fields.values() }));
            }
            (Stage::Editing, Action::Back, Wanted::Work(selection, _)) => {
                let draft = RunDraft { selection: selection.clone(), typed: self.fields.values() };
                cx.close();
                if let Some(form) = self.step_back.take() {
                    cx.open(form(draft.clone()));
                }
            }
            (Stage::Editing, ..) => _ = self.fields.form.act(action),
            (Stage::Confirming { .. }, Action::Open, _) => self.check_count(cx),
            (Stage::Confirming { .. } | Stage::Checking, Action::Back, _) => {
                (self.stage, self.problem) = (Stage::Editing, None)
            }
            (Stage::Confirming { first_row, .. }, ..) => {
                let rows = self.summary.as_ref().map_or(0, |summary| summary.rows(true, self.width).len());
                *first_row = moved(action, *first_row, rows, 10).unwrap_or(*first_row);
            }
            _ => {}
        }
    }

    fn draw(&mut self, area: Rect, canvas: &mut Canvas) {
        self.width = area.width;
        match (&self.stage, &self.summary) {
            (Stage::Confirming { .. } | Stage::Starting, Some(summary)) => {
                self.draw_confirmation(area, summary, canvas)
            }
            _ => self.draw_form(area, canvas),
        }
    }

    fn is_animated(&self) -> bool {
        matches!(self.stage, Stage::Checking) || (self.summary.is_none() && self.problem.is_none())
    }
}
