//! A task's or a plan's parameters on the command line.

use std::io::IsTerminal;

use serde_json::Value;

use crate::bolt::parameters::{Parameter, ParameterValues, Parameters};
use crate::cli::output;
use crate::problem::{Problem, Result, ResultExt};
use crate::text::file::text_behind;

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
