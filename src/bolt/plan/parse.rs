//! Reads a YAML plan, and finds whether it needs Puppet's evaluator.

use indexmap::IndexMap;

use super::template::{Template, TemplateError};
use super::{StepAction, TASK_OPTIONS, WrittenStep};
use crate::bolt::modules::Modules;
use crate::bolt::parameters::{Parameter, Parameters};
use crate::bolt::task::Builtin;
use crate::yaml::YamlNode;

const TOP_KEYS: [&str; 7] = ["description", "summary", "parameters", "private", "steps", "return", "version"];
/// Their values travel in a command's environment or input, and so may be sensitive.
const PRIVATE_KEYS: [&str; 2] = ["env_vars", "parameters"];

pub fn parameters(root: &YamlNode, modules: &Modules) -> Result<Parameters, TemplateError> {
    let top = map(root, "a plan")?;
    if let Some((key, node)) = top.iter().find(|(key, _)| !TOP_KEYS.contains(&key.as_str())) {
        return Err((node.line, format!("a plan has no key `{key}`")));
    }
    let written =
        root.get("parameters").filter(|node| !node.is_null()).map(|node| map(node, "`parameters`")).transpose()?;
    let read = |(name, node): (&String, &YamlNode)| {
        // Bolt takes a default as it is written, however it is quoted.
        Parameter::read(name, node.to_json(), &|alias| modules.type_alias(alias))
            .map_err(|problem| (node.line, problem.cause))
    };
    written.into_iter().flatten().map(read).collect::<Result<_, _>>().map(Parameters::Declared)
}

pub fn step_nodes(root: &YamlNode) -> Result<&[YamlNode], TemplateError> {
    root.get("steps").and_then(YamlNode::as_list).ok_or((root.line, "a plan needs a list of `steps`".to_owned()))
}

/// Only for a plan in which [`first_code`] finds nothing.
pub fn steps(root: &YamlNode, parameters: &Parameters) -> Result<Vec<WrittenStep>, TemplateError> {
    step_nodes(root)?.iter().map(|node| Reader { parameters }.step(node)).collect()
}

/// The first line that only Puppet can evaluate, and what is there.
pub fn first_code(root: &YamlNode) -> Result<Option<TemplateError>, TemplateError> {
    let nodes = step_nodes(root)?;
    let results: Vec<&str> = nodes.iter().filter_map(|step| step.get("name")?.as_text()).collect();
    let is_result =
        |name: &&str| results.contains(name) && root.get("parameters").and_then(|all| all.get(name)).is_none();
    for step in nodes {
        let action = action_of(step)?;
        if matches!(action, StepAction::Eval | StepAction::Resources) {
            let line = step.get(&action.to_string()).map_or(step.line, |value| value.line);
            return Ok(Some((line, format!("`{action}` steps need Puppet's evaluator"))));
        }
        if let Some(value) = step.get("catch_errors").filter(|_| action == StepAction::Plan) {
            return Ok(Some((value.line, "catching the errors of a `plan` step needs Puppet's evaluator".into())));
        }
        for (_, value) in map(step, "a step")?.iter().filter(|(key, _)| !is_label(key)) {
            match Template::read(value) {
                Err(code) => return Ok(Some(code)),
                Ok(template) => {
                    if let Some(name) = template.variables().into_iter().find(is_result) {
                        return Ok(Some((
                            value.line,
                            format!("using ${name}, a step's result, needs Puppet's evaluator"),
                        )));
                    }
                }
            }
        }
    }
    Ok(root.get("return").and_then(|result| Template::read(result).err()))
}

fn is_label(key: &str) -> bool {
    key == "name" || key == "description"
}

/// It checks the step's keys too.
pub fn action_of(step: &YamlNode) -> Result<StepAction, TemplateError> {
    let entries = map(step, "a step")?;
    let actions: Vec<StepAction> = entries.keys().filter_map(|key| key.parse().ok()).collect();
    let [action] = actions[..] else {
        let actions = "command, script, task, upload, download, plan, resources, eval and message";
        return Err((step.line, format!("a step needs exactly one of {actions}")));
    };
    let (required, optional) = action.keys();
    if let Some(missing) = required.iter().find(|&&key| !entries.contains_key(key)) {
        return Err((step.line, format!("this {action} step needs `{missing}`")));
    }
    let is_known =
        |key: &str| is_label(key) || key == action.to_string() || [required, optional].concat().contains(&key);
    if let Some((key, value)) = entries.iter().find(|(key, _)| !is_known(key)) {
        return Err((value.line, format!("a {action} step has no key `{key}`")));
    }
    let is_twice = |key: &&str| {
        entries.contains_key(*key) && step.get("parameters").is_some_and(|all| all.get(&format!("_{key}")).is_some())
    };
    match TASK_OPTIONS.into_iter().find(is_twice) {
        Some(key) => Err((step.line, format!("this step has both `{key}` and the parameter `_{key}`"))),
        None => Ok(action),
    }
}

fn map<'a>(node: &'a YamlNode, what: &str) -> Result<&'a IndexMap<String, YamlNode>, TemplateError> {
    node.as_map().ok_or_else(|| (node.line, format!("{what} must be a map of keys and values")))
}

struct Reader<'a> {
    parameters: &'a Parameters,
}

impl Reader<'_> {
    fn step(&self, node: &YamlNode) -> Result<WrittenStep, TemplateError> {
        let action = action_of(node)?;
        // The built-in tasks put their parameters on command lines.
        let is_builtin =
            node.get("task").and_then(YamlNode::as_text).is_some_and(|name| name.parse::<Builtin>().is_ok());
        let mut fields = IndexMap::new();
        for (key, value) in map(node, "a step")?.iter().filter(|(key, _)| !is_label(key)) {
            fields.insert(key.clone(), self.value(value, !is_builtin && PRIVATE_KEYS.contains(&key.as_str()))?);
        }
        let name = node.get("name").and_then(YamlNode::as_text).map(Into::into);
        Ok(WrittenStep { line: node.line, name, action, fields })
    }

    fn value(&self, node: &YamlNode, may_be_sensitive: bool) -> Result<Template, TemplateError> {
        // Children first, so that a fault is named at its own line.
        let children = node.as_list().into_iter().flatten().chain(node.as_map().into_iter().flat_map(IndexMap::values));
        for child in children {
            self.value(child, may_be_sensitive)?;
        }
        let template = Template::read(node)?;
        let fault = template.variables().into_iter().find_map(|name| match self.parameters.get(name) {
            Some(parameter) if parameter.sensitive && !may_be_sensitive => Some(format!(
                "${name} is sensitive and would show in `ps` and the journal here; \
                 pass it in `env_vars` or to a module's task"
            )),
            Some(_) => None,
            None => Some(format!("${name} is not a parameter of this plan (for a shell variable, use single quotes)")),
        });
        fault.map_or(Ok(template), |cause| Err((node.line, cause)))
    }
}
