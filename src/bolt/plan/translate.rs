//! A YAML plan as Puppet code, for the evaluator. Values keep their lines, so that an error names the right one.

use super::StepAction;
use super::parse::{self, action_of};
use super::template::TemplateError;
use crate::bolt::parameters::Parameters;
use crate::yaml::{Style, YamlContent, YamlNode};

const OPTIONS: [&str; 4] = ["run_as", "catch_errors", "noop", "env_vars"];
/// Declares each of `$resources` after the one before it.
const RESOURCES: &str = ".reduce(undef) |$before, $it| { Resource[$it[0]] { $it[1]: * => $it[2] } \
                         if $before { $before -> Resource[$it[0], $it[1]] } Resource[$it[0], $it[1]] }";

pub fn to_puppet(root: &YamlNode, parameters: &Parameters) -> Result<String, TemplateError> {
    let mut code = Code { text: "plan translated(".into(), line: 1 };
    for parameter in parameters.declared() {
        code.add(&format!("{} ${}", parameter.type_text.replace('\n', " "), parameter.name));
        match &parameter.default {
            Some(default) => {
                code.add(if parameter.type_text.starts_with("Sensitive") { " = Sensitive(" } else { " = (" });
                code.value(&YamlNode::of_json(default, 0));
                code.add("), ");
            }
            None => code.add(if parameter.is_required() { ", " } else { " = undef, " }),
        }
    }
    code.add(") { ");
    for (index, step) in parse::step_nodes(root)?.iter().enumerate() {
        code.step(step, index)?;
    }
    // A block cannot end with a semicolon, so there is always a `return`.
    code.add("return(");
    match root.get("return") {
        Some(result) => code.value(result),
        None => code.add("undef"),
    }
    Ok(code.text + ") }")
}

struct Code {
    text: String,
    line: usize,
}

impl Code {
    fn add(&mut self, text: &str) {
        self.line += text.matches('\n').count();
        self.text += text;
    }

    fn go_to(&mut self, line: usize) {
        self.add(&"\n".repeat(line.saturating_sub(self.line)));
    }

    fn step(&mut self, step: &YamlNode, index: usize) -> Result<(), TemplateError> {
        let action = action_of(step)?;
        let own = action.to_string();
        let name = step.get("name").and_then(YamlNode::as_text).map_or(format!("_step{index}"), Into::into);
        if !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
            return Err((step.line, format!("`{name}` cannot be the name of a step's result")));
        }
        self.go_to(step.line);
        let (function, keys): (&str, &[&str]) = match action {
            StepAction::Command => ("run_command", &["targets"]),
            StepAction::Script => ("run_script", &["targets"]),
            StepAction::Task => ("run_task", &["targets"]),
            StepAction::Upload => ("upload_file", &["destination", "targets"]),
            StepAction::Download => ("download_file", &["destination", "targets"]),
            StepAction::Plan => ("run_plan", &["targets"]),
            StepAction::Message => ("out::message", &[]),
            StepAction::Verbose => ("out::verbose", &[]),
            StepAction::Eval => ("", &[]),
            StepAction::Resources => return self.resources(step, &name, index),
        };
        self.add(&format!("${name} = {function}("));
        for (position, value) in [own.as_str()].iter().chain(keys).filter_map(|key| step.get(key)).enumerate() {
            self.add(if position > 0 { ", " } else { "" });
            self.value(value);
        }
        if !keys.is_empty() {
            self.options(step);
        }
        self.add("); ");
        Ok(())
    }

    fn options(&mut self, step: &YamlNode) {
        self.add(", {");
        for (key, value) in step.as_map().into_iter().flatten().filter(|(_, value)| !value.is_null()) {
            match key.as_str() {
                "arguments" => self.add("'arguments' => "),
                key if OPTIONS.contains(&key) => self.add(&format!("'_{key}' => ")),
                _ => continue,
            }
            self.value(value);
            self.add(", ");
        }
        self.add("}");
        if let Some(parameters) = step.get("parameters").filter(|parameters| !parameters.is_null()) {
            self.add(" + ");
            self.value(parameters);
        }
    }

    fn resources(&mut self, step: &YamlNode, name: &str, index: usize) -> Result<(), TemplateError> {
        let listed = step.get("resources").and_then(YamlNode::as_list);
        self.add(&format!("$_resources{index} = ["));
        for resource in listed.ok_or((step.line, "`resources` must be a list".to_owned()))? {
            let others =
                Vec::from_iter(resource.as_map().into_iter().flatten().filter(|(key, _)| *key != "parameters"));
            let (kind, title) = match (resource.get("type"), resource.get("title"), &others[..]) {
                (Some(kind), Some(title), _) => (kind.clone(), title),
                (None, None, [(kind, title)]) => (YamlNode::of_json(&kind.as_str().into(), 0), *title),
                _ => return Err((resource.line, "a resource needs `TYPE: TITLE`, or both `type` and `title`".into())),
            };
            let none = YamlNode::of_json(&serde_json::json!({}), 0);
            self.list([&kind, title, resource.get("parameters").filter(|given| !given.is_null()).unwrap_or(&none)]);
            self.add(", ");
        }
        self.add(&format!("]; $_targets{index} = "));
        self.list(step.get("targets"));
        self.add(&format!("; $_prepared{index} = apply_prep($_targets{index}"));
        self.options(step);
        self.add(&format!("); ${name} = apply($_targets{index}"));
        self.options(step);
        self.add(&format!(") {{ $_resources{index}{RESOURCES} }}; "));
        Ok(())
    }

    fn list<'a>(&mut self, items: impl IntoIterator<Item = &'a YamlNode>) {
        self.add("[");
        for item in items {
            self.value(item);
            self.add(", ");
        }
        self.add("]");
    }

    /// Quoting carries meaning, as in [`Template::read`](super::template::Template::read).
    fn value(&mut self, node: &YamlNode) {
        self.go_to(node.line);
        match &node.content {
            YamlContent::Scalar(text, Style::DoubleQuoted) => self.add(&interpolating(text)),
            YamlContent::Scalar(text, Style::Literal) => self.add(&format!("with() || {{\n{}\n}}", text.trim_end())),
            YamlContent::Scalar(text, Style::Plain) if text.starts_with('$') => self.add(&format!("({text})")),
            YamlContent::Scalar(..) => self.add(&match node.to_json() {
                serde_json::Value::String(text) => literal(&text),
                serde_json::Value::Null => "undef".into(),
                other => other.to_string(),
            }),
            YamlContent::List(items) => self.list(items),
            YamlContent::Map(entries) => {
                self.add("{");
                for (key, value) in entries {
                    self.add(&format!("{} => ", literal(key)));
                    self.value(value);
                    self.add(", ");
                }
                self.add("}");
            }
        }
    }
}

fn escaped(c: char) -> String {
    match c {
        '\\' | '"' => format!("\\{c}"),
        _ if c.is_control() => format!("\\u{{{:x}}}", u32::from(c)),
        _ => c.into(),
    }
}

fn literal(text: &str) -> String {
    format!("\"{}\"", text.chars().map(escaped).collect::<String>().replace('$', "\\$"))
}

/// What is inside `${…}` is code, and stays as it is.
fn interpolating(text: &str) -> String {
    let mut code = String::from('"');
    let mut depth = 0_usize;
    for c in text.chars() {
        match c {
            '{' if depth > 0 || code.ends_with('$') => depth += 1,
            '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        code += &if depth > 0 { c.into() } else { escaped(c) };
    }
    code + "\""
}
