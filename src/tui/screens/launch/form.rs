//! Asks for a job's details, then hands it to the run dialog.

use ratatui::layout::Rect;

use super::kind::JobKind;
use crate::config::actions::Presets;
use crate::launch::targets::Selection;
use crate::launch::{Work, steps};
use crate::problem::{Problem, Result};
use crate::session::Session;
use crate::tui::screens::launch::{RunDraft, StepBack};
use crate::tui::widgets::Form;
use crate::tui::{Action, Canvas, Cx, Input, Layer, Load, Offer, Rich, Screen, Tone, offer, take_last_rows, take_rows};

const WIDTH: u16 = 88;
/// For the focused row's help, or a problem.
const NOTE_ROWS: u16 = 4;

type Find = Box<dyn FnOnce(&Session) -> Result<JobKind> + Send>;

pub struct JobForm {
    title: String,
    draft: RunDraft,
    /// Present for a named action, whose form is passed over if they leave nothing to ask.
    presets: Option<Presets>,
    stage: Stage,
    form: Form,
    problem: Option<Problem>,
}

enum Stage {
    Finding(Option<Find>),
    Editing(JobKind),
    Preparing(JobKind),
}

impl JobForm {
    pub fn new(kind: JobKind, draft: RunDraft) -> Self {
        Self::finding(kind.name(), draft, None, move |_| Ok(kind))
    }

    /// `find` may read files.
    pub fn finding(
        title: String,
        draft: RunDraft,
        presets: Option<Presets>,
        find: impl FnOnce(&Session) -> Result<JobKind> + Send + 'static,
    ) -> Self {
        Self {
            title,
            draft,
            presets,
            stage: Stage::Finding(Some(Box::new(find))),
            form: Form::default(),
            problem: None,
        }
    }

    fn found(&mut self, kind: Result<JobKind>, cx: &mut Cx<Self>) {
        let presets = self.presets.clone().unwrap_or_default();
        match kind.and_then(|kind| Ok((kind.form(&cx.session, &presets)?, kind))) {
            Ok((form, kind)) => {
                let is_complete = form.rows.is_empty() || (self.presets.is_some() && kind.first_gap(&form).is_none());
                self.form = form;
                self.stage = Stage::Editing(kind);
                if is_complete {
                    self.submit(cx);
                }
            }
            Err(problem) => {
                cx.close();
                cx.complain(problem);
            }
        }
    }

    fn submit(&mut self, cx: &mut Cx<Self>) {
        let Stage::Editing(kind) = &self.stage else { return };
        self.form.focus = kind.first_gap(&self.form).unwrap_or(self.form.focus);
        let request = match kind.request(&self.form, &cx.session) {
            Ok(request) => request,
            Err(problem) => return self.problem = Some(problem),
        };
        let selection = kind.takes_targets().then(|| self.draft.selection.clone());
        self.stage = Stage::Preparing(kind.clone());
        self.problem = None;
        let prepare = |session| async move { steps::prepare(&session, request, selection).await };
        cx.request("prepare", prepare, |this, prepared, cx| match (prepared, &this.stage) {
            (Ok((everywhere, work)), Stage::Preparing(kind)) => this.hand_over(kind.clone(), everywhere, work, cx),
            // The next step would speak of the command line.
            (Err(problem), Stage::Preparing(kind)) => {
                let next_step = problem.next_step.filter(|step| !step.contains("`pupdeck "));
                this.problem = Some(Problem { next_step, ..problem });
                this.stage = Stage::Editing(kind.clone());
            }
            _ => {}
        });
    }

    /// `everywhere` adds the nodes that a plan names itself, so it must not come back as the user's choice.
    fn hand_over(&mut self, kind: JobKind, everywhere: Selection, work: Work, cx: &mut Cx<Self>) {
        let chosen = self.draft.selection.clone();
        let title = self.title.clone();
        let form = std::mem::take(&mut self.form);
        let step_back = (!form.rows.is_empty()).then(|| -> StepBack {
            let presets = None;
            let problem = None;
            let stage = Stage::Editing(kind);
            Box::new(move |draft| Self { title, draft: draft.on(chosen), presets, stage, form, problem }.boxed())
        });
        cx.close();
        cx.open(super::confirm(self.draft.clone().on(everywhere), work, step_back));
    }
}

impl Screen for JobForm {
    fn title(&self) -> String {
        self.title.clone()
    }

    fn layer(&self) -> Layer {
        Layer::Dialog { width: WIDTH, height: self.form.rows.len().min(30) as u16 + 3 + NOTE_ROWS }
    }

    fn load(&mut self, _: Load, cx: &mut Cx<Self>) {
        if let Stage::Finding(find) = &mut self.stage
            && let Some(find) = find.take()
        {
            cx.request("find", |session| steps::blocking(move || find(&session)), Self::found);
        }
    }

    fn offers(&self) -> Vec<Offer> {
        match self.stage {
            Stage::Editing(_) => [vec![offer(Action::Open, "continue")], self.form.offers()].concat(),
            _ => Vec::new(),
        }
    }

    fn input(&mut self, input: &Input, _: &mut Cx<Self>) -> bool {
        let is_used = matches!(self.stage, Stage::Editing(_)) && self.form.input(input);
        self.problem.take_if(|_| is_used);
        is_used
    }

    fn act(&mut self, action: Action, cx: &mut Cx<Self>) {
        if action == Action::Open {
            self.submit(cx);
        } else if self.form.act(action) {
            self.problem = None;
        }
    }

    fn draw(&mut self, mut area: Rect, canvas: &mut Canvas) {
        let (Stage::Editing(kind) | Stage::Preparing(kind)) = &self.stage else {
            return canvas.notice(area, "Loading…");
        };
        canvas.text(take_rows(&mut area, 2), kind.help().lines().next().unwrap_or_default(), Tone::Text);
        let notes = take_last_rows(&mut area, NOTE_ROWS);
        take_last_rows(&mut area, 1);
        self.form.draw(area, matches!(self.stage, Stage::Editing(_)), canvas);
        match (&self.stage, &self.problem) {
            (Stage::Preparing(_), _) => canvas.text(notes, "Preparing…", Tone::Dim),
            (_, Some(problem)) => canvas.problem(notes, problem),
            (_, None) => canvas.paragraph(notes, &Rich::lines(self.form.help(), Tone::Dim)),
        };
    }
}
