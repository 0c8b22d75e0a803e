//! Asks for a job's details, then hands it to the run dialog.

use ratatui::layout::Rect;

use super::dialog::{RunDialog, RunDraft, StepBack, prepare};
use super::kind::{JobFields, JobKind};
use crate::config::actions::Presets;
use crate::jobs::JobRequest;
use crate::launch::{self, Prepared, Request};
use crate::problem::{Problem, Result};
use crate::session::Session;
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
    /// The job that the form starts out with.
    earlier: Option<JobRequest>,
    stage: Stage,
    /// Set while the job's files are being read.
    is_preparing: bool,
    problem: Option<Problem>,
}

enum Stage {
    Finding(Option<Find>),
    Editing(JobKind, JobFields),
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
        let stage = Stage::Finding(Some(Box::new(find)));
        Self { title, draft, presets, earlier: None, stage, is_preparing: false, problem: None }
    }

    #[must_use]
    pub fn filled_from(self, job: JobRequest) -> Self {
        Self { earlier: Some(job), ..self }
    }

    /// Takes up what Esc left. The choices for the run were meant for its nodes alone.
    fn restore(&mut self, cx: &mut Cx<Self>) {
        if let Some((stage, draft)) = cx.kept_forms.take::<_, (Stage, RunDraft)>(&self.kept_as()) {
            self.stage = stage;
            if draft.selection == self.draft.selection {
                self.draft = draft;
            }
        }
    }

    fn kept_as(&self) -> (String, Option<JobRequest>) {
        (self.title.clone(), self.earlier.clone())
    }

    fn found(&mut self, kind: Result<JobKind>, cx: &mut Cx<Self>) {
        let presets = self.presets.clone().unwrap_or_default();
        match kind.and_then(|kind| Ok((kind.fields(&cx.session, &presets, self.earlier.as_ref())?, kind))) {
            Ok((fields, kind)) => {
                let is_preset = self.presets.is_some() && fields.first_gap().is_none();
                let is_complete = is_preset || fields.form.row_count() == 0;
                self.stage = Stage::Editing(kind, fields);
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
        let Stage::Editing(kind, fields) = &mut self.stage else { return };
        if let Some(gap) = fields.first_gap() {
            fields.form.focus_on(gap);
        }
        let job = match fields.request() {
            Ok(job) => job,
            Err(problem) => return self.problem = Some(problem),
        };
        let selection = kind.takes_targets().then(|| self.draft.selection.clone());
        self.is_preparing = true;
        self.problem = None;
        let work = |session| async move { prepare(&session, Request::Job { job, selection }).await };
        cx.request("prepare", work, |this, prepared, cx| {
            this.is_preparing = false;
            match prepared {
                Ok(prepared) => this.hand_over(prepared, cx),
                Err(problem) => {
                    // The next step would speak of the command line.
                    let next_step = problem.next_step.filter(|step| !step.contains("`pupdeck "));
                    this.problem = Some(Problem { next_step, ..problem });
                }
            }
        });
    }

    fn hand_over(&mut self, prepared: Prepared, cx: &mut Cx<Self>) {
        let selection = self.draft.selection.clone();
        let title = self.title.clone();
        let earlier = self.earlier.clone();
        let has_rows = self.row_count() > 0;
        let stage = std::mem::replace(&mut self.stage, Stage::Finding(None));
        let step_back: StepBack = Box::new(move |typed| {
            Self {
                title,
                draft: RunDraft { selection, typed },
                presets: None,
                earlier,
                stage,
                is_preparing: false,
                problem: None,
            }
            .boxed()
        });
        cx.close();
        cx.open(RunDialog::for_prepared(prepared, self.draft.typed.clone(), has_rows.then_some(step_back)).boxed());
    }

    fn row_count(&self) -> usize {
        match &self.stage {
            Stage::Finding(_) => 0,
            Stage::Editing(_, fields) => fields.form.row_count(),
        }
    }

    /// The form, while it takes keys.
    fn open_form(&mut self) -> Option<&mut Form> {
        match &mut self.stage {
            Stage::Editing(_, fields) if !self.is_preparing => Some(&mut fields.form),
            _ => None,
        }
    }
}

impl Screen for JobForm {
    fn title(&self) -> String {
        self.title.clone()
    }

    fn layer(&self) -> Layer {
        Layer::Dialog { width: WIDTH, height: self.row_count().min(30) as u16 + 3 + NOTE_ROWS }
    }

    fn load(&mut self, _: Load, cx: &mut Cx<Self>) {
        if matches!(self.stage, Stage::Finding(Some(_))) {
            self.restore(cx);
        }
        if let Stage::Finding(find) = &mut self.stage
            && let Some(find) = find.take()
        {
            cx.request("find", |session| launch::blocking(move || find(&session)), Self::found);
        }
    }

    fn offers(&self) -> Vec<Offer> {
        match &self.stage {
            Stage::Editing(_, fields) if !self.is_preparing => {
                let own = vec![offer(Action::History, "earlier"), offer(Action::Back, "close")];
                [vec![offer(Action::Open, "continue")], fields.form.offers(), own].concat()
            }
            _ => Vec::new(),
        }
    }

    fn input(&mut self, input: &Input, _: &mut Cx<Self>) -> bool {
        let is_used = self.open_form().is_some_and(|form| form.input(input));
        if is_used {
            self.problem = None;
        }
        is_used
    }

    fn act(&mut self, action: Action, cx: &mut Cx<Self>) {
        let Some(form) = self.open_form() else { return };
        match action {
            Action::Open => self.submit(cx),
            Action::Back => {
                let stage = std::mem::replace(&mut self.stage, Stage::Finding(None));
                cx.kept_forms.keep(self.kept_as(), (stage, self.draft.clone()));
                cx.close();
            }
            Action::History => super::pick_earlier(cx, |this: &mut Self, job, cx| {
                cx.close();
                cx.open(super::form_with(job, this.draft.clone()));
            }),
            _ if form.act(action) => self.problem = None,
            _ => {}
        }
    }

    fn draw(&mut self, mut area: Rect, canvas: &mut Canvas) {
        let Stage::Editing(kind, JobFields { form, .. }) = &self.stage else {
            return canvas.notice(area, "Loading…");
        };
        canvas.text(take_rows(&mut area, 2), kind.help().lines().next().unwrap_or_default(), Tone::Text);
        let notes = take_last_rows(&mut area, NOTE_ROWS);
        take_last_rows(&mut area, 1);
        form.draw(area, !self.is_preparing, canvas);
        match &self.problem {
            _ if self.is_preparing => canvas.text(notes, "Preparing…", Tone::Dim),
            Some(problem) => canvas.problem(notes, problem),
            None => canvas.paragraph(notes, &Rich::lines(form.help(), Tone::Dim)),
        };
    }
}
