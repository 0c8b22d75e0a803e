//! What the subcommands for Puppet runs, scripts, files, tasks and plans share.

use std::io::IsTerminal;

use serde_json::{Value, json};

use super::run_options::RunOptions;
use super::{Exit, Format, Invocation, launch, output};
use crate::bolt::modules::Modules;
use crate::bolt::parameters::{Parameter, ParameterValues, Parameters};
use crate::jobs::builder::JobRequest;
use crate::launch::Request;
use crate::launch::targets::Selection;
use crate::model::Table;
use crate::problem::{Problem, Result, ResultExt};
use crate::text::file::text_behind;

pub async fn start(call: &Invocation, options: &RunOptions, request: JobRequest) -> Result<Exit> {
    start_on(call, options, request, Some(options.selection(call).await?)).await
}

pub async fn start_on(
    call: &Invocation,
    options: &RunOptions,
    request: JobRequest,
    selection: Option<Selection>,
) -> Result<Exit> {
    launch::carry_out(call, &options.run_flags, Request::Job { job: request, selection }, &[]).await
}

#[derive(clap::Args)]
#[group(skip)]
pub struct ParameterArgs {
    /// A parameter. Its value is read as JSON where that fits its type
    #[arg(value_name = "NAME=VALUE")]
    words: Vec<String>,
    /// The parameters as a JSON object; @FILE; or - for standard input
    #[arg(long, value_name = "JSON", conflicts_with = "words")]
    params: Option<String>,
}

impl ParameterArgs {
    /// On a terminal, asks for each required sensitive parameter that was left out.
    pub fn values(&self, parameters: &Parameters) -> Result<ParameterValues> {
        let parse = |json: &str| serde_json::from_str(json).or_usage("--params is not JSON").and_then(as_object);
        let (mut values, is_on_command_line) = match self.params.as_deref() {
            None => (parameters.read_words(&self.words)?, true),
            Some(argument) => match text_behind(argument)? {
                Some(text) => (parse(&text)?, false),
                None => (parse(argument)?, true),
            },
        };
        for Parameter { name, .. } in parameters.declared().iter().filter(|it| it.sensitive && is_on_command_line) {
            if values.contains_key(name) {
                output::note(format_args!(
                    "warning: `{name}` is sensitive, and this machine's ps shows it; prefer --params @FILE"
                ));
            }
        }
        for parameter in parameters.declared().iter().filter(|it| it.sensitive && it.is_required()) {
            if !values.contains_key(&parameter.name) && std::io::stdin().is_terminal() {
                let typed =
                    rpassword::prompt_password(format!("{}: ", parameter.name)).or_usage("cannot read the value")?;
                values.insert(parameter.name.clone(), parameter.value_of(&typed));
            }
        }
        Ok(values)
    }
}

fn as_object(value: Value) -> Result<ParameterValues> {
    let Value::Object(values) = value else {
        return Err(Problem::usage("--params is not a JSON object").next(r#"Write it as {"name": "value"}."#));
    };
    Ok(values)
}

/// Names and descriptions. One that cannot be run says why.
pub fn print_list(entries: impl Iterator<Item = (String, Result<String>)>, format: Format) -> Result<Exit> {
    let row = |(name, described): (String, Result<String>)| {
        let description = described.unwrap_or_else(|problem| format!("cannot be run: {}", problem.cause));
        vec![name.into(), description.lines().next().into()]
    };
    output::print_table(&Table::new(&["name", "description"], entries.map(row)), format).map(|()| Exit::Success)
}

/// Says where the search was that found no `things`.
pub fn note_none_found(things: &str, modules: &Modules, call: &Invocation) {
    output::note(match modules.searched() {
        Some(folders) => format!("No {things}: looked in {folders}.\n--project or --modulepath says where to look."),
        None if call.session.is_demo() => format!("No {things}: the demo reads no Bolt project or modules."),
        None => format!("No {things}: there is no Bolt project. --project names one."),
    });
}

/// One task or plan. JSON gets `more` as fields, and people get `more_text` below the parameters.
pub fn print_one(
    name: &str,
    description: &str,
    parameters: &Parameters,
    more: Value,
    more_text: &str,
    format: Format,
) -> Result<Exit> {
    let columns = ["name", "type", "required", "default", "sensitive", "description"];
    let cells = |it: &Parameter| {
        let default = it.shown_default().into();
        let description = json!(it.description);
        vec![json!(it.name), json!(it.type_text), it.is_required().into(), default, it.sensitive.into(), description]
    };
    let table = Table::new(&columns, parameters.declared().iter().map(cells));
    match format {
        Format::Json => {
            let object = |row: Vec<Value>| columns.into_iter().zip(row).collect::<Value>();
            let listed = matches!(parameters, Parameters::Declared(_))
                .then(|| table.rows.into_iter().map(object).collect::<Value>());
            let mut fields = as_object(json!({"name": name, "description": description, "parameters": listed}))?;
            fields.extend(as_object(more)?);
            output::print_json(&fields)?;
        }
        Format::Table => {
            let parts = [name, description, &describe(parameters), more_text];
            output::print_text(&parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n"))?;
        }
        Format::Csv | Format::Names => output::print_table(&table, format)?,
    }
    Ok(Exit::Success)
}

fn describe(parameters: &Parameters) -> String {
    let lines = |parameter: &Parameter| {
        let description: String = parameter.description.lines().map(|line| format!("\n      {line}")).collect();
        format!("\n  {}  {}{description}", parameter.name, parameter.summary())
    };
    match parameters {
        Parameters::Undeclared => "It declares no parameters, so it accepts any.".into(),
        Parameters::Declared(declared) if declared.is_empty() => "It takes no parameters.".into(),
        Parameters::Declared(declared) => format!("Parameters:{}", declared.iter().map(lines).collect::<String>()),
    }
}
