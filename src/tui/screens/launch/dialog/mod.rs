//! The run dialog: a form for the operator's choices, then the proposal that they make and the consent to it.
//!
//! Start at [`RunDialog`]. It checks nothing itself: every guard is in `launch`.

mod draw;
mod fields;
mod summary;

use std::sync::Arc;

use crossterm::event::KeyCode;
use ratatui::layout::Rect;

pub use self::fields::FieldValues;
use self::fields::{Fields, JobRow};
use crate::jobs::JobRequest;
use crate::launch::targets::Selection;
use crate::launch::{Answer, Prepared, Proposal, Request, SecretSource};
use crate::problem::{Problem, Result};
use crate::session::Session;
use crate::text;
use crate::tui::widgets::{TextField, moved};
use crate::tui::{Action, BoxedScreen, Canvas, Cx, Input, Layer, Link, Load, Offer, Screen, Tab, offer};

const WIDTH: u16 = 88;
/// Stands in until a command is typed, so that the form can show the nodes. Such a proposal is never offered.
const NO_COMMAND_YET: &str = ":";

/// The nodes of a run whose job is still being chosen, with what has been typed for it so far.
#[derive(Clone)]
pub struct RunDraft {
    pub selection: Selection,
    pub typed: FieldValues,
}

impl From<Selection> for RunDraft {
    fn from(selection: Selection) -> Self {
        Self { selection, typed: FieldValues::default() }
    }
}

/// Makes the form that came before the dialog again.
pub type StepBack = Box<dyn FnOnce(FieldValues) -> BoxedScreen>;

pub struct RunDialog {
    title: String,
    work: Work,
    /// Whether the title names an earlier run, and not the job.
    takes_up: bool,
    /// Tell this form, and its nodes, from others that Esc has closed.
    kept_as: (String, FieldValues),
    nodes: Option<Selection>,
    step_back: Option<StepBack>,
    fields: Fields,
    stage: Stage,
    problem: Option<Problem>,
    /// Inside the frame, as last drawn.
    width: u16,
}

#[derive(Clone)]
enum Work {
    /// Whatever the form's first row holds.
    Command(Selection),
    Unprepared(Request),
    /// Kept, since preparing may pack files or ask for secrets.
    Prepared(Box<Prepared>),
}

enum Stage {
    /// With the latest proposal, to show whom it would reach.
    Editing(Option<Proposal>),
    /// The targets are being asked for afresh. Keys are ignored, so that nothing typed ahead can confirm.
    Checking,
    Confirming {
        proposal: Proposal,
        count: TextField,
        first_row: usize,
    },
    Starting(Proposal),
}

pub async fn prepare(session: &Session, request: Request) -> Result<Prepared> {
    session.prepare(request, SecretSource { given: &[], prompter: session.active_runs() }).await
}

impl RunDialog {
    pub fn for_command(RunDraft { selection, typed }: RunDraft) -> Self {
        Self::new("Run a command".into(), Work::Command(selection), Fields::new(typed, JobRow::Command))
    }

    pub fn for_request(request: Request, typed: FieldValues) -> Self {
        let title = match &request {
            Request::Job { job, .. } => text::url_password::hide(&job.title()),
            Request::Resume(id) => format!("Resume run {id}"),
            Request::ForReal(id) => format!("Apply run {id} for real"),
            Request::Retry(id, _) => format!("Retry the failures of run {id}"),
        };
        let takes_up = !matches!(request, Request::Job { .. });
        Self { takes_up, ..Self::new(title, Work::Unprepared(request), Fields::new(typed, JobRow::None)) }
    }

    pub fn for_prepared(prepared: Prepared, typed: FieldValues, step_back: Option<StepBack>) -> Self {
        let title = prepared.title().to_owned();
        Self { step_back, ..Self::new(title, Work::Prepared(prepared.into()), Fields::new(typed, JobRow::None)) }
    }

    fn new(title: String, work: Work, fields: Fields) -> Self {
        let kept_as = (title.clone(), fields.values());
        let nodes = match &work {
            Work::Command(selection) | Work::Unprepared(Request::Job { selection: Some(selection), .. }) => {
                Some(selection.clone())
            }
            Work::Prepared(prepared) => prepared.selection().cloned(),
            Work::Unprepared(_) => None,
        };
        Self {
            kept_as,
            nodes,
            title,
            work,
            takes_up: false,
            step_back: None,
            fields,
            stage: Stage::Editing(None),
            problem: None,
            width: WIDTH,
        }
    }

    fn propose(&mut self, cx: &mut Cx<Self>) {
        let choices = match self.fields.choices() {
            Ok(choices) => choices,
            Err(problem) => return self.refuse(problem),
        };
        let work = self.work.clone();
        let command = self.fields.command.as_ref().and_then(|command| command.filled());
        cx.stream("proposal", |session, updates| async move {
            let proposed = async {
                let prepared = match work {
                    Work::Command(selection) => {
                        let job = JobRequest::command(command.as_deref().unwrap_or(NO_COMMAND_YET));
                        prepare(&session, Request::Job { job, selection: Some(selection) }).await?
                    }
                    Work::Unprepared(request) => {
                        let prepared = prepare(&session, request).await?;
                        let kept = Work::Prepared(prepared.clone().into());
                        updates.send(|dialog, _| dialog.work = kept);
                        prepared
                    }
                    Work::Prepared(prepared) => *prepared,
                };
                session.propose(&prepared, &choices).await
            };
            let proposed = proposed.await;
            updates.send(|dialog, _| dialog.proposed(proposed));
        });
    }

    fn proposed(&mut self, proposed: Result<Proposal>) {
        let proposal = match proposed {
            Ok(proposal) => proposal,
            Err(problem) => return self.refuse(problem),
        };
        self.fields.show_defaults(&proposal);
        if !matches!(self.stage, Stage::Checking) {
            self.stage = Stage::Editing(Some(proposal));
        } else if let Err(problem) = proposal.check_reason(None) {
            self.fields.focus_reason();
            self.refuse(problem);
        } else {
            self.stage = Stage::Confirming { proposal, count: TextField::default(), first_row: 0 };
        }
    }

    fn refuse(&mut self, problem: Problem) {
        self.problem = Some(problem);
        self.stage = Stage::Editing(None);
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

    fn answer(&mut self, answer: &Answer, cx: &mut Cx<Self>) {
        let Stage::Confirming { proposal, .. } = &self.stage else { return };
        let confirmed = match proposal.confirm(answer, None, Arc::new(cx.session.active_runs().clone())) {
            Ok(confirmed) => confirmed,
            Err(problem) => return self.problem = Some(problem),
        };
        self.stage = Stage::Starting(proposal.clone());
        cx.request(
            "start",
            |session| async move { session.start(confirmed).await },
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

    fn recall(selection: Selection, cx: &mut Cx<Self>) {
        super::pick_earlier(cx, move |dialog: &mut Self, job, cx| match (job, &dialog.fields.command) {
            (JobRequest::Command { command, run_as: None, .. }, Some(input)) => input.set(command),
            (job, _) => {
                cx.close();
                cx.open(super::form_with(job, RunDraft { selection, typed: dialog.fields.values() }));
            }
        });
    }

    /// Takes up what Esc left.
    fn restore(&mut self, cx: &mut Cx<Self>) {
        let Some((nodes, typed)) = cx.kept_forms.take::<_, (Option<Selection>, FieldValues)>(&self.kept_as) else {
            return;
        };
        let typed = if nodes == self.nodes { typed } else { self.fields.values().with_only_the_command_of(typed) };
        self.fields = Fields::new(typed, if self.fields.command.is_some() { JobRow::Command } else { JobRow::None });
    }

    /// Goes straight to the confirmation.
    #[must_use]
    pub fn reviewing(self) -> Self {
        Self { stage: Stage::Checking, ..self }
    }

    fn edit(&mut self, action: Action, cx: &mut Cx<Self>) {
        match (action, &self.work) {
            (Action::Open, _) => self.review(cx),
            (Action::History, Work::Command(selection)) => Self::recall(selection.clone(), cx),
            (Action::Jobs, Work::Command(selection)) => {
                let draft = RunDraft { selection: selection.clone(), typed: self.fields.values() };
                let close = cx.reply(|_, (), cx| cx.close());
                cx.open(super::chooser::choose_then(draft, move || close.send(())));
            }
            (Action::Back, _) => {
                cx.close();
                match self.step_back.take() {
                    Some(form) => cx.open(form(self.fields.values())),
                    None => cx.kept_forms.keep(self.kept_as.clone(), (self.nodes.clone(), self.fields.values())),
                }
            }
            _ => _ = self.fields.form.act(action),
        }
    }

    /// The proposal that is up for consent, or starting.
    fn offered(&self) -> Option<&Proposal> {
        match &self.stage {
            Stage::Confirming { proposal, .. } | Stage::Starting(proposal) => Some(proposal),
            Stage::Editing(_) | Stage::Checking => None,
        }
    }
}

impl Screen for RunDialog {
    fn title(&self) -> String {
        if self.offered().is_some() { "Confirm the run".into() } else { text::fit(&self.title, 70) }
    }

    fn layer(&self) -> Layer {
        let height = match self.offered() {
            Some(proposal) => summary::whole(proposal, self.width).len().min(30) + 2,
            None => self.fields.form.row_count() + 7,
        };
        Layer::Dialog { width: WIDTH, height: height as u16 }
    }

    /// A refresh must not change targets that are on show.
    fn load(&mut self, why: Load, cx: &mut Cx<Self>) {
        if let Err(problem) = cx.may_run() {
            cx.close();
            cx.complain(problem);
        } else if why == Load::Fresh && matches!(self.stage, Stage::Editing(_) | Stage::Checking) {
            self.restore(cx);
            self.propose(cx);
        }
    }

    fn offers(&self) -> Vec<Offer> {
        match &self.stage {
            Stage::Editing(_) => {
                let mut offers = vec![offer(Action::Open, "review")];
                offers.extend(self.fields.form.offers());
                if matches!(self.work, Work::Command(_)) {
                    offers.extend([offer(Action::Jobs, "Puppet, tasks…"), offer(Action::History, "earlier")]);
                }
                offers.push(if self.step_back.is_some() { offer(Action::Back, "back") } else { Action::Back.into() });
                offers
            }
            Stage::Confirming { proposal, .. } if proposal.consent().needs_count_typed => {
                vec![offer(Action::Open, "run"), offer(Action::Back, "edit")]
            }
            Stage::Confirming { .. } | Stage::Checking => vec![offer(Action::Back, "edit")],
            Stage::Starting(_) => Vec::new(),
        }
    }

    fn input(&mut self, input: &Input, cx: &mut Cx<Self>) -> bool {
        match (&mut self.stage, input) {
            (Stage::Editing(_), _) => return self.fields.form.input(input),
            (Stage::Confirming { .. }, Input::Paste(_)) => {
                self.problem = Some(Problem::refused("a paste never confirms"))
            }
            (Stage::Confirming { proposal, count, .. }, _) if proposal.consent().needs_count_typed => {
                return count.input(input);
            }
            (Stage::Confirming { .. }, Input::Key(key)) if matches!(key.code, KeyCode::Char('y' | 'Y')) => {
                self.answer(&Answer::Yes, cx);
            }
            _ => return false,
        }
        true
    }

    fn act(&mut self, action: Action, cx: &mut Cx<Self>) {
        match (&mut self.stage, action) {
            (Stage::Editing(_), _) => self.edit(action, cx),
            (Stage::Confirming { count, .. }, Action::Open) => {
                let typed = std::mem::take(count).value().to_owned();
                self.answer(&Answer::Count(typed), cx);
            }
            (Stage::Confirming { .. } | Stage::Checking, Action::Back) => {
                self.stage = Stage::Editing(self.offered().cloned());
                self.problem = None;
            }
            (Stage::Confirming { proposal, first_row, .. }, _) => {
                let rows = summary::whole(proposal, self.width).len();
                *first_row = moved(action, *first_row, rows, 10).unwrap_or(*first_row);
            }
            _ => {}
        }
    }

    fn draw(&mut self, area: Rect, canvas: &mut Canvas) {
        self.width = area.width;
        match self.offered() {
            Some(proposal) => self.draw_confirmation(area, proposal, canvas),
            None => self.draw_form(area, canvas),
        }
    }

    fn is_animated(&self) -> bool {
        matches!(self.stage, Stage::Checking | Stage::Editing(None)) && self.problem.is_none()
    }
}
