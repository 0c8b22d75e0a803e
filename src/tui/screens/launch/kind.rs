//! Each kind of job's form, and the request that a filled form makes.

use std::path::Path;

use crate::bolt::parameters::{Parameter, ParameterValues, Parameters};
use crate::bolt::plan::Plan;
use crate::bolt::task::Task;
use crate::config::actions::Presets;
use crate::jobs::builder::JobRequest;
use crate::jobs::puppet::PuppetRun;
use crate::problem::{Problem, Result};
use crate::session::Session;

use crate::tui::widgets::{Form, FormRow, TextField};

const NOOP: &str = "noop";
/// The label of a task's own noop switch, which no parameter's name can equal.
const TASK_NOOP: &str = "--noop";
const FREE_PARAMETERS: &str = "parameters";
const UNSET: &str = "(not set)";

#[derive(Clone)]
pub enum JobKind {
    PuppetRun,
    Disable,
    Enable,
    Apply,
    Script,
    Upload,
    Download,
    Task(Box<Task>),
    Plan(Box<Plan>),
}

impl JobKind {
    pub const FIXED: [Self; 7] =
        [Self::PuppetRun, Self::Disable, Self::Enable, Self::Apply, Self::Script, Self::Upload, Self::Download];

    /// As on the command line.
    pub fn name(&self) -> String {
        match self {
            Self::PuppetRun => "puppet run".into(),
            Self::Disable => "puppet disable".into(),
            Self::Enable => "puppet enable".into(),
            Self::Apply => "apply".into(),
            Self::Script => "script run".into(),
            Self::Upload => "file upload".into(),
            Self::Download => "file download".into(),
            Self::Task(task) => format!("task {}", task.name),
            Self::Plan(plan) => format!("plan {}", plan.name),
        }
    }

    pub fn help(&self) -> &str {
        match self {
            Self::PuppetRun => "Run Puppet, and wait for each report to reach PuppetDB",
            Self::Disable => "Stop Puppet from running, with a reason",
            Self::Enable => "Let Puppet run again",
            Self::Apply => "Ship a control repository and apply it",
            Self::Script => "Copy a local script to the nodes and run it",
            Self::Upload => "Copy a local file or folder to the nodes",
            Self::Download => "Copy a file or folder from the nodes",
            Self::Task(task) => task.description(),
            Self::Plan(plan) => &plan.description,
        }
    }

    /// False for a plan that names its own.
    pub fn takes_targets(&self) -> bool {
        !matches!(self, Self::Plan(plan) if plan.targets_parameter().is_none())
    }

    /// The declared parameters that the form asks for.
    fn asked(&self) -> Vec<&Parameter> {
        match self {
            Self::Task(task) => task.parameters.declared().iter().collect(),
            Self::Plan(plan) => {
                let targets = plan.targets_parameter().map(|targets| &targets.name);
                plan.parameters.declared().iter().filter(|parameter| Some(&parameter.name) != targets).collect()
            }
            _ => Vec::new(),
        }
    }

    /// The form's first required parameter that is still empty.
    pub fn first_gap(&self, form: &Form) -> Option<usize> {
        self.asked().iter().position(|parameter| parameter.is_required() && typed(form, parameter).is_none())
    }

    pub fn form(&self, session: &Session, presets: &Presets) -> Result<Form> {
        let text = |label: &str, value: &str, placeholder: &str, help: &str| {
            FormRow::text(label, TextField::new(value).placeholder(placeholder)).help(help)
        };
        let puppet = |first: FormRow| {
            vec![
                FormRow::switch(NOOP, false).help("Change nothing, and report what is pending."),
                first,
                text("tags", "", "all resources", "Apply only resources with these tags."),
                text("environment", "", "the node's own", "The environment that Puppet runs in."),
            ]
        };
        let local = "A path on this machine, or MODULE/FILE.";
        Ok(Form::new(match self {
            Self::PuppetRun => {
                let manifest = session.settings().puppet.manifest.as_deref().unwrap_or_default();
                puppet(text(
                    "manifest",
                    manifest,
                    "none: puppet agent --test",
                    "A path on the nodes, for puppet apply.",
                ))
            }
            Self::Apply => {
                let repo = session.control_repo().unwrap_or_default().display().to_string();
                puppet(text(
                    "repository",
                    &repo,
                    "",
                    "A folder on this machine. Its history and private keys stay here.",
                ))
            }
            Self::Disable => vec![text("message", "", "", "Why, for whoever finds Puppet disabled.")],
            Self::Enable => Vec::new(),
            Self::Script => vec![text("script", "", "", local), text("arguments", "", "none", "Quoted as in a shell.")],
            Self::Upload => {
                vec![text("from", "", "", local), text("to", "", "", "Its path on the nodes, or a folder there.")]
            }
            Self::Download => vec![
                text("from", "", "", "A path on the nodes."),
                text("to", "downloads", "", "A folder on this machine, which gains one folder for each node."),
            ],
            Self::Task(_) | Self::Plan(_) => self.parameter_rows(presets)?,
        }))
    }

    fn parameter_rows(&self, presets: &Presets) -> Result<Vec<FormRow>> {
        let asked = self.asked();
        let mut rows: Vec<FormRow> = asked.iter().map(|it| parameter_row(it, presets.get(&it.name))).collect();
        if matches!(self, Self::Task(task) if matches!(task.parameters, Parameters::Undeclared)) {
            let words: Vec<String> = presets.iter().map(|(name, value)| format!("{name}={value}")).collect();
            let field = TextField::new(shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default());
            rows.push(FormRow::text(FREE_PARAMETERS, field).help("NAME=VALUE words: the task declares none."));
        } else if let Some(unknown) = presets.keys().find(|name| !asked.iter().any(|it| it.name == **name)) {
            return Err(Problem::usage(format!("{} has no parameter `{unknown}` to set", self.name()))
                .next("Correct the action's `parameters` in the settings."));
        }
        let has_own_noop = asked.iter().any(|parameter| parameter.name == NOOP);
        if matches!(self, Self::Task(task) if task.supports_noop() && !has_own_noop) {
            rows.push(FormRow::switch(TASK_NOOP, false).help("Change nothing."));
        }
        Ok(rows)
    }

    pub fn request(&self, form: &Form, session: &Session) -> Result<JobRequest> {
        let optional = |label| Some(form.text(label).trim().to_owned()).filter(|text| !text.is_empty());
        let required = |label| optional(label).ok_or_else(|| Problem::usage(format!("fill in `{label}` first")));
        let local = |label| required(label).map(|path| crate::config::resolve_path(Path::new(""), path));
        let shown = |label| local(label).map(|path| path.display().to_string());
        let run = || PuppetRun {
            noop: form.is_on(NOOP).into(),
            manifest: optional("manifest"),
            tags: form.text("tags").split([',', ' ']).filter(|tag| !tag.is_empty()).map(Into::into).collect(),
            environment: optional("environment"),
            require_report: false,
        };
        Ok(match self {
            Self::PuppetRun => JobRequest::Puppet(run()),
            Self::Apply => JobRequest::Apply { repo: local("repository")?, run: run() },
            Self::Disable => JobRequest::disable(&required("message")?, session.policy().user())?,
            Self::Enable => JobRequest::Enable,
            Self::Script => JobRequest::Script {
                path: shown("script")?,
                arguments: words(form, "arguments")?,
                env: ParameterValues::new(),
            },
            Self::Upload => JobRequest::Upload { source: shown("from")?, destination: required("to")? },
            Self::Download => JobRequest::Download { source: required("from")?, destination: local("to")? },
            Self::Task(task) => {
                let parameters = match task.parameters {
                    Parameters::Undeclared => task.parameters.read_words(&words(form, FREE_PARAMETERS)?)?,
                    Parameters::Declared(_) => self.values(form),
                };
                JobRequest::Task { name: task.name.clone(), parameters, noop: form.is_on(TASK_NOOP) }
            }
            Self::Plan(plan) => JobRequest::Plan {
                name: plan.name.clone(),
                parameters: self.values(form),
                has_selection: self.takes_targets(),
            },
        })
    }

    /// Defaults are left out, which keeps the run's title short.
    fn values(&self, form: &Form) -> ParameterValues {
        let value =
            |it: &Parameter| Some(it.value_of(typed(form, it)?)).filter(|value| it.default.as_ref() != Some(value));
        self.asked().into_iter().filter_map(|it| Some((it.name.clone(), value(it)?))).collect()
    }
}

fn typed<'a>(form: &'a Form, parameter: &Parameter) -> Option<&'a str> {
    Some(form.text(&parameter.name)).filter(|&text| !text.is_empty() && text != UNSET)
}

fn words(form: &Form, label: &str) -> Result<Vec<String>> {
    shlex::split(form.text(label)).ok_or_else(|| Problem::usage(format!("a quote in `{label}` is never closed")))
}

/// A required choice starts unset too, so that Enter alone never picks `stop` for anybody.
fn parameter_row(parameter: &Parameter, preset: Option<&String>) -> FormRow {
    let default = parameter.shown_default().map(|default| crate::model::value_text(&default).into_owned());
    let choices =
        parameter.choices().filter(|choices| !parameter.sensitive && preset.is_none_or(|it| choices.contains(it)));
    let row = match choices {
        Some(choices) => {
            let options: Vec<String> = default.is_none().then(|| UNSET.into()).into_iter().chain(choices).collect();
            let chosen = options.iter().position(|option| Some(option) == preset.or(default.as_ref()));
            FormRow::choice(&parameter.name, options, chosen.unwrap_or(0))
        }
        None => {
            let placeholder =
                default.unwrap_or_else(|| if parameter.is_required() { "required" } else { "optional" }.into());
            let field = TextField::new(preset.cloned().unwrap_or_default()).placeholder(placeholder);
            FormRow::text(&parameter.name, if parameter.sensitive { field.secret() } else { field })
        }
    };
    row.help(format!("{}\n{}", parameter.summary(), parameter.description))
}
