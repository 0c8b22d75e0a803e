//! A task's or a plan's parameters, as the rows of a form.

use crate::bolt::parameters::{Parameter, ParameterValues, Parameters};
use crate::config::actions::Presets;
use crate::model::value_text;
use crate::problem::{Problem, Result};
use crate::tui::widgets::{ChoiceInput, Form, RowId, TextField, TextInput};

pub enum ParameterInputs {
    Declared(Vec<(Parameter, ParameterInput)>),
    /// NAME=VALUE words, for a task that declares no parameters.
    Free(TextInput),
}

pub enum ParameterInput {
    Text(TextInput),
    Choice(ChoiceInput<Option<String>>),
}

impl ParameterInputs {
    /// `left_out` names the parameter that the selected nodes fill.
    pub fn add(form: &mut Form, parameters: &Parameters, left_out: Option<&str>, presets: &Presets) -> Result<Self> {
        let Parameters::Declared(declared) = parameters else {
            let words: Vec<String> = presets.iter().map(|(name, value)| format!("{name}={value}")).collect();
            let field = TextField::new(shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default());
            return Ok(Self::Free(form.text("parameters", field, "NAME=VALUE words: the task declares none.")));
        };
        let asked: Vec<&Parameter> =
            declared.iter().filter(|parameter| Some(parameter.name.as_str()) != left_out).collect();
        if let Some(unknown) = presets.keys().find(|name| !asked.iter().any(|parameter| parameter.name == **name)) {
            return Err(Problem::usage(format!("there is no parameter `{unknown}` to set"))
                .next("Correct the action's `parameters` in the settings."));
        }
        let add = |parameter: &Parameter| {
            (parameter.clone(), ParameterInput::add(form, parameter, presets.get(&parameter.name)))
        };
        Ok(Self::Declared(asked.into_iter().map(add).collect()))
    }

    pub fn first_gap(&self) -> Option<RowId> {
        let Self::Declared(inputs) = self else { return None };
        let (_, input) = inputs.iter().find(|(parameter, input)| parameter.is_required() && input.typed().is_none())?;
        Some(match input {
            ParameterInput::Text(input) => input.row,
            ParameterInput::Choice(input) => input.row,
        })
    }

    /// Defaults are left out, which keeps the run's title short.
    pub fn values(&self) -> Result<ParameterValues> {
        let inputs = match self {
            Self::Free(input) => return Parameters::Undeclared.read_words(&shell_words(input)?),
            Self::Declared(inputs) => inputs,
        };
        let mut values = ParameterValues::new();
        for (parameter, input) in inputs {
            let Some(typed) = input.typed() else { continue };
            let value = parameter.value_of(&typed);
            if parameter.default.as_ref() != Some(&value) {
                values.insert(parameter.name.clone(), value);
            }
        }
        Ok(values)
    }
}

impl ParameterInput {
    /// A required choice starts unset too, so that Enter alone never picks `stop` for anybody.
    fn add(form: &mut Form, parameter: &Parameter, preset: Option<&String>) -> Self {
        let help = format!("{}\n{}", parameter.summary(), parameter.description);
        let default = parameter.shown_default().map(|default| value_text(&default).into_owned());
        let start = preset.or(default.as_ref().filter(|_| parameter.default.is_some())).cloned();
        if let Some(choices) = parameter.choices()
            && !parameter.sensitive
            && start.as_ref().is_none_or(|start| choices.contains(start))
        {
            let unset = parameter.default.is_none().then(|| ("(not set)".to_owned(), None));
            let options = unset.into_iter().chain(choices.into_iter().map(|choice| (choice.clone(), Some(choice))));
            return Self::Choice(form.choice(&parameter.name, options, &start, &help));
        }
        let need = if parameter.is_required() { "required" } else { "optional" };
        let field = TextField::new(preset.cloned().unwrap_or_default()).placeholder(default.as_deref().unwrap_or(need));
        Self::Text(form.text(&parameter.name, if parameter.sensitive { field.secret() } else { field }, &help))
    }

    fn typed(&self) -> Option<String> {
        match self {
            Self::Text(input) => Some(input.value()).filter(|text| !text.is_empty()),
            Self::Choice(input) => input.value().clone(),
        }
    }
}

pub fn shell_words(input: &TextInput) -> Result<Vec<String>> {
    let words = input.parsed(|text| shlex::split(text).ok_or_else(|| "a quote is never closed".into()))?;
    Ok(words.unwrap_or_default())
}
