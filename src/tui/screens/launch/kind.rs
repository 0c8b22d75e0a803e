//! Each kind of job's form, and the request that a filled form makes.
//!
//! To offer a new kind, write a function like [`disable`] and add it to [`FIXED`].

use std::path::{Path, PathBuf};

use super::parameters::{ParameterInputs, shell_words};
use crate::bolt::parameters::ParameterValues;
use crate::bolt::plan::Plan;
use crate::bolt::task::Task;
use crate::config::actions::Presets;
use crate::config::resolve_path;
use crate::jobs::JobRequest;
use crate::jobs::puppet::{CompiledIn, Manifest, Noop, PuppetRun};
use crate::launch::local_paths;
use crate::model::value_text;
use crate::problem::{Problem, Result};
use crate::session::Session;
use crate::tui::widgets::{Form, RowId, TextField, TextInput};

const APPLY_MANIFEST: &str = "apply a manifest";
const LOCAL_PATH_HELP: &str = "A path on this machine, or MODULE/FILE.";

/// The kinds that need no module.
pub const FIXED: &[FixedKind] = &[
    FixedKind { name: "puppet run", help: "Run Puppet, and wait for each report to reach PuppetDB", rows: puppet_run },
    FixedKind { name: "puppet disable", help: "Stop Puppet from running, with a reason", rows: disable },
    FixedKind { name: "puppet enable", help: "Let Puppet run again", rows: enable },
    FixedKind { name: "puppet status", help: "Ask whether Puppet is disabled, running and scheduled", rows: status },
    FixedKind { name: "apply", help: "Ship a control repository and apply it", rows: apply },
    FixedKind { name: APPLY_MANIFEST, help: "Compile Puppet code here, and apply it", rows: apply_manifest },
    FixedKind { name: "script run", help: "Copy a local script to the nodes and run it", rows: script },
    FixedKind { name: "file upload", help: "Copy a local file or folder to the nodes", rows: upload },
    FixedKind { name: "file download", help: "Copy a file or folder from the nodes", rows: download },
];

pub struct FixedKind {
    /// As on the command line.
    name: &'static str,
    help: &'static str,
    /// Adds the kind's rows to a form, filled in from an earlier job if there is one.
    rows: fn(&mut Form, &Session, Option<&JobRequest>) -> ReadRequest,
}

type ReadRequest = Box<dyn Fn() -> Result<JobRequest>>;

#[derive(Clone)]
pub enum JobKind {
    Fixed(&'static FixedKind),
    Task(Box<Task>),
    Plan(Box<Plan>),
}

/// A kind's form, with the means to read it.
pub struct JobFields {
    pub form: Form,
    inputs: Inputs,
}

enum Inputs {
    Fixed(ReadRequest),
    Parameters(ParameterInputs, Box<dyn Fn(ParameterValues) -> JobRequest>),
}

impl JobFields {
    pub fn request(&self) -> Result<JobRequest> {
        match &self.inputs {
            Inputs::Fixed(read) => read(),
            Inputs::Parameters(inputs, request) => inputs.values().map(request),
        }
    }

    /// The first required parameter that is still empty.
    pub fn first_gap(&self) -> Option<RowId> {
        match &self.inputs {
            Inputs::Fixed(_) => None,
            Inputs::Parameters(inputs, _) => inputs.first_gap(),
        }
    }
}

impl JobKind {
    pub fn fixed() -> impl Iterator<Item = Self> {
        FIXED.iter().map(Self::Fixed)
    }

    /// The kind whose form can hold this job. It may read files.
    pub fn of(job: &JobRequest, session: &Session) -> Result<Self> {
        match job {
            JobRequest::Task { name, .. } => Ok(Self::Task(Task::find(name, &local_paths(session)?.modules)?.into())),
            JobRequest::Plan { name, .. } => {
                let paths = local_paths(session)?;
                Ok(Self::Plan(Plan::find(name, &paths.modules, &paths.working_dir)?.into()))
            }
            _ => {
                let title =
                    if matches!(job, JobRequest::ApplyManifest { .. }) { APPLY_MANIFEST.into() } else { job.title() };
                let kind = FIXED.iter().rfind(|kind| title.starts_with(kind.name));
                kind.map(Self::Fixed).ok_or_else(|| Problem::usage("this kind of job has no form"))
            }
        }
    }

    pub fn name(&self) -> String {
        match self {
            Self::Fixed(kind) => kind.name.into(),
            Self::Task(task) => format!("task {}", task.name),
            Self::Plan(plan) => format!("plan {}", plan.name),
        }
    }

    pub fn help(&self) -> &str {
        match self {
            Self::Fixed(kind) => kind.help,
            Self::Task(task) => task.description(),
            Self::Plan(plan) => &plan.description,
        }
    }

    /// False for a plan that names its own.
    pub fn takes_targets(&self) -> bool {
        !matches!(self, Self::Plan(plan) if plan.targets_parameter().is_none())
    }

    pub fn fields(&self, session: &Session, presets: &Presets, earlier: Option<&JobRequest>) -> Result<JobFields> {
        let mut form = Form::default();
        let mut presets = presets.clone();
        if let Some(JobRequest::Task { parameters, .. } | JobRequest::Plan { parameters, .. }) = earlier {
            presets.extend(parameters.iter().map(|(name, value)| (name.clone(), value_text(value).into_owned())));
        }
        let was_noop = matches!(earlier, Some(JobRequest::Task { noop: true, .. }));
        let inputs = match self {
            Self::Fixed(kind) => Ok(Inputs::Fixed((kind.rows)(&mut form, session, earlier))),
            Self::Task(task) => task_inputs(&mut form, task, &presets, was_noop),
            Self::Plan(plan) => plan_inputs(&mut form, plan, &presets),
        };
        Ok(JobFields { form, inputs: inputs.map_err(|problem| problem.within(self.name()))? })
    }
}

fn task_inputs(form: &mut Form, task: &Task, presets: &Presets, is_noop: bool) -> Result<Inputs> {
    let inputs = ParameterInputs::add(form, &task.parameters, None, presets)?;
    let offers_noop = task.supports_noop() && task.parameters.get("noop").is_none();
    let noop = offers_noop.then(|| form.switch("noop", is_noop, "Change nothing."));
    let name = task.name.clone();
    let request = move |parameters| {
        let noop = noop.as_ref().is_some_and(|noop| noop.is_on());
        JobRequest::Task { name: name.clone(), parameters, noop }
    };
    Ok(Inputs::Parameters(inputs, Box::new(request)))
}

fn plan_inputs(form: &mut Form, plan: &Plan, presets: &Presets) -> Result<Inputs> {
    let targets = plan.targets_parameter().map(|targets| targets.name.as_str());
    let inputs = ParameterInputs::add(form, &plan.parameters, targets, presets)?;
    let name = plan.name.clone();
    let has_selection = targets.is_some();
    let request = move |parameters| JobRequest::Plan { name: name.clone(), parameters, has_selection };
    Ok(Inputs::Parameters(inputs, Box::new(request)))
}

fn puppet_run(form: &mut Form, session: &Session, earlier: Option<&JobRequest>) -> ReadRequest {
    let start = match earlier {
        Some(JobRequest::Puppet(run)) => run.clone(),
        _ => PuppetRun { manifest: session.settings().puppet.manifest.clone(), ..PuppetRun::default() },
    };
    let field = TextField::new(start.manifest.clone().unwrap_or_default()).placeholder("none: puppet agent --test");
    let (manifest, run) = puppet_rows(form, &start, "manifest", field, "A path on the nodes, for puppet apply.");
    Box::new(move || Ok(JobRequest::Puppet(PuppetRun { manifest: manifest.filled(), ..run() })))
}

fn apply(form: &mut Form, session: &Session, earlier: Option<&JobRequest>) -> ReadRequest {
    let (folder, start, compiled) = match earlier {
        Some(JobRequest::Apply { repo, run, compiled }) => (repo.clone(), run.clone(), compiled.clone()),
        _ => (session.control_repo().unwrap_or_default(), PuppetRun::default(), CompiledIn::Node),
    };
    let help = "A folder on this machine. Its history and private keys stay here.";
    let (repo, run) = puppet_rows(form, &start, "repository", TextField::new(folder.display().to_string()), help);
    let is_here = form.switch(
        "compile here",
        !compiled.is_node(),
        "Send each node only its catalog. It needs Puppet on this machine.",
    );
    let class = form.text("class", empty("all that the node has"), "Apply only this class, compiled on this machine.");
    if let CompiledIn::Here { class: Some(name) } = compiled {
        class.set(name);
    }
    Box::new(move || {
        let class = class.filled();
        let compiled = if is_here.is_on() || class.is_some() { CompiledIn::Here { class } } else { CompiledIn::Node };
        Ok(JobRequest::Apply { repo: local_path(&repo)?, run: run(), compiled })
    })
}

fn apply_manifest(form: &mut Form, _: &Session, earlier: Option<&JobRequest>) -> ReadRequest {
    let (text, start) = match earlier {
        Some(JobRequest::ApplyManifest { manifest: Manifest::File(path), run }) => {
            (path.display().to_string(), run.clone())
        }
        Some(JobRequest::ApplyManifest { manifest: Manifest::Code(code), run }) => (code.clone(), run.clone()),
        _ => Default::default(),
    };
    let help = "A .pp file on this machine, or Puppet code such as `include ntp`.";
    let (input, run) = puppet_rows(form, &start, "manifest", TextField::new(text), help);
    Box::new(move || {
        let text = input.required()?;
        let manifest = if text.ends_with(".pp") { Manifest::File(local_path(&input)?) } else { Manifest::Code(text) };
        Ok(JobRequest::ApplyManifest { manifest, run: run() })
    })
}

/// The rows of any Puppet run, around the one that says where its code is.
fn puppet_rows(
    form: &mut Form,
    start: &PuppetRun,
    label: &str,
    field: TextField,
    help: &str,
) -> (TextInput, impl Fn() -> PuppetRun + use<>) {
    let modes = [("as configured", Noop::AsConfigured), ("yes", Noop::On), ("no", Noop::Off)];
    let noop_help = "Yes changes nothing, and reports what is pending. No makes changes even where noop is configured.";
    let noop = form.choice("noop", modes, &start.noop, noop_help);
    let code = form.text(label, field, help);
    let tags = TextField::new(start.tags.join(",")).placeholder("all resources");
    let tags = form.text("tags", tags, "Apply only resources with these tags.");
    let environment = TextField::new(start.environment.clone().unwrap_or_default()).placeholder("the node's own");
    let environment = form.text("environment", environment, "The environment that Puppet runs in.");
    let expect = TextField::new(start.expect.clone().unwrap_or_default()).placeholder("nothing");
    let expect = form.text(
        "expect",
        expect,
        "A saved preview, or a noop run's number. A node is changed only as that predicted.",
    );
    let run = move || PuppetRun {
        expect: expect.filled(),
        noop: *noop.value(),
        tags: tags.value().split([',', ' ']).filter(|tag| !tag.is_empty()).map(Into::into).collect(),
        environment: environment.filled(),
        ..PuppetRun::default()
    };
    (code, run)
}

fn disable(form: &mut Form, session: &Session, earlier: Option<&JobRequest>) -> ReadRequest {
    let message = form.text("message", TextField::default(), "Why, for whoever finds Puppet disabled.");
    if let Some(JobRequest::Disable { message: signed }) = earlier {
        message.set(signed.rsplit_once(" (by ").map_or(&**signed, |(reason, _)| reason));
    }
    let user = session.policy().user().to_owned();
    Box::new(move || JobRequest::disable(&message.required()?, &user))
}

fn enable(_: &mut Form, _: &Session, _: Option<&JobRequest>) -> ReadRequest {
    Box::new(|| Ok(JobRequest::Enable))
}

fn status(_: &mut Form, _: &Session, _: Option<&JobRequest>) -> ReadRequest {
    Box::new(|| Ok(JobRequest::Status))
}

fn script(form: &mut Form, _: &Session, earlier: Option<&JobRequest>) -> ReadRequest {
    let script = form.text("script", TextField::default(), LOCAL_PATH_HELP);
    let arguments = form.text("arguments", empty("none"), "Quoted as in a shell.");
    if let Some(JobRequest::Script { path, arguments: words, .. }) = earlier {
        script.set(path);
        arguments.set(shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default());
    }
    Box::new(move || {
        let path = local_path(&script)?.display().to_string();
        Ok(JobRequest::Script { path, arguments: shell_words(&arguments)?, env: ParameterValues::new() })
    })
}

fn upload(form: &mut Form, _: &Session, earlier: Option<&JobRequest>) -> ReadRequest {
    let from = form.text("from", TextField::default(), LOCAL_PATH_HELP);
    let to = form.text("to", TextField::default(), "Its path on the nodes, or a folder there.");
    if let Some(JobRequest::Upload { source, destination }) = earlier {
        from.set(source);
        to.set(destination);
    }
    Box::new(move || {
        Ok(JobRequest::Upload { source: local_path(&from)?.display().to_string(), destination: to.required()? })
    })
}

fn download(form: &mut Form, _: &Session, earlier: Option<&JobRequest>) -> ReadRequest {
    let from = form.text("from", TextField::default(), "A path on the nodes.");
    let to =
        form.text("to", TextField::new("downloads"), "A folder on this machine, which gains one folder for each node.");
    if let Some(JobRequest::Download { source, destination }) = earlier {
        from.set(source);
        to.set(destination.display().to_string());
    }
    Box::new(move || Ok(JobRequest::Download { source: from.required()?, destination: local_path(&to)? }))
}

fn empty(placeholder: &str) -> TextField {
    TextField::default().placeholder(placeholder)
}

fn local_path(input: &TextInput) -> Result<PathBuf> {
    input.required().map(|path| resolve_path(Path::new(""), path))
}
