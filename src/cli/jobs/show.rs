//! What `task show` and `plan show` print.

use serde_json::{Value, json};

use crate::bolt::modules::Modules;
use crate::bolt::parameters::{Parameter, Parameters};
use crate::cli::{Exit, Format, Invocation, output};
use crate::model::Table;
use crate::problem::Result;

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
        None if call.session.is_demo() => format!(
            "No {things}: the demo reads no Bolt project or modules.\nIt runs a plan that is given by its path, such as \
             docs/examples/restart_failed.pp, which needs Puppet on this machine."
        ),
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
            let mut fields = json!({"name": name, "description": description, "parameters": listed});
            for (field, value) in more.as_object().into_iter().flatten() {
                fields[field] = value.clone();
            }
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
