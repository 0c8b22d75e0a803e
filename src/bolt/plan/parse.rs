//! Reads a YAML plan, and refuses whatever would need Puppet's evaluator.

use indexmap::IndexMap;

use super::template::{Template, TemplateError};
use super::{StepAction, TASK_OPTIONS, WrittenStep};
use crate::bolt::modules::Modules;
use crate::bolt::parameters::{Parameter, Parameters};
use crate::bolt::task::Builtin;
use crate::yaml::YamlNode;

const TOP_KEYS: [&str; 7] = ["description", "summary", "parameters", "private", "steps", "return", "version"];
const EVALUATED_ACTIONS: [&str; 2] = ["eval", "resources"];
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

pub fn steps(root: &YamlNode, parameters: &Parameters) -> Result<Vec<WrittenStep>, TemplateError> {
    let nodes = root
        .get("steps")
        .and_then(YamlNode::as_list)
        .ok_or((root.line, "a plan needs a list of `steps`".to_owned()))?;
    let results: Vec<&str> = nodes.iter().filter_map(|step| step.get("name")?.as_text()).collect();
    let reader = Reader { parameters, results };
    let steps = nodes.iter().map(|node| reader.step(node)).collect::<Result<_, _>>()?;
    // The value is not printed, but a plan that works one out may rely on that.
    root.get("return").map(Template::read).transpose()?;
    Ok(steps)
}

fn map<'a>(node: &'a YamlNode, what: &str) -> Result<&'a IndexMap<String, YamlNode>, TemplateError> {
    node.as_map().ok_or_else(|| (node.line, format!("{what} must be a map of keys and values")))
}

struct Reader<'a> {
    parameters: &'a Parameters,
    /// The names that steps bind their results to.
    results: Vec<&'a str>,
}

impl Reader<'_> {
    fn step(&self, node: &YamlNode) -> Result<WrittenStep, TemplateError> {
        let entries = map(node, "a step")?;
        if let Some((key, value)) = entries.iter().find(|(key, _)| EVALUATED_ACTIONS.contains(&key.as_str())) {
            return Err((value.line, format!("`{key}` steps need Puppet's evaluator")));
        }
        let actions: Vec<StepAction> = entries.keys().filter_map(|key| key.parse().ok()).collect();
        let [action] = actions[..] else {
            return Err((
                node.line,
                "a step needs exactly one of command, script, task, upload, download, plan and message".into(),
            ));
        };
        if let Some(value) = entries.get("catch_errors").filter(|_| action == StepAction::Plan) {
            return Err((value.line, "catching the errors of a `plan` step needs Puppet's evaluator".into()));
        }
        let (required, optional) = action.keys();
        if let Some(missing) = required.iter().find(|&&key| !entries.contains_key(key)) {
            return Err((node.line, format!("this {action} step needs `{missing}`")));
        }
        let parameters = node.get("parameters");
        let is_twice = |key: &&str| {
            entries.contains_key(*key) && parameters.is_some_and(|all| all.get(&format!("_{key}")).is_some())
        };
        if let Some(key) = TASK_OPTIONS.into_iter().find(is_twice) {
            return Err((node.line, format!("this step has both `{key}` and the parameter `_{key}`")));
        }
        // The built-in tasks put their parameters on command lines.
        let is_builtin =
            node.get("task").and_then(YamlNode::as_text).is_some_and(|name| name.parse::<Builtin>().is_ok());
        let mut fields = IndexMap::new();
        for (key, value) in entries.iter().filter(|(key, _)| *key != "name" && *key != "description") {
            if key.parse::<StepAction>().is_err() && !required.iter().chain(optional).any(|known| known == key) {
                return Err((value.line, format!("a {action} step has no key `{key}`")));
            }
            fields.insert(key.clone(), self.value(value, !is_builtin && PRIVATE_KEYS.contains(&key.as_str()))?);
        }
        Ok(WrittenStep { line: node.line, action, fields })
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
            None if self.results.contains(&name) => {
                Some(format!("using ${name}, a step's result, needs Puppet's evaluator"))
            }
            None => Some(format!("${name} is not a parameter of this plan (for a shell variable, use single quotes)")),
        });
        fault.map_or(Ok(template), |cause| Err((node.line, cause)))
    }
}
