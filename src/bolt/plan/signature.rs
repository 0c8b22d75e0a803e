//! The description and parameters of a plan in the Puppet language, read without Puppet for lists and forms.

use std::sync::LazyLock;

use indexmap::IndexMap;
use regex::Regex;

use crate::bolt::modules::Modules;
use crate::bolt::parameters::{Parameter, Parameters};

/// A comment, a string, a pattern with what stands before it, or any one character.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?s)#[^\n]*|/\*.*?\*/|'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|(?<before>[\[,=~])\s*/(?:[^*/\\\n]|\\.)(?:[^/\\\n]|\\.)*/|."#;
    Regex::new(pattern).expect("the pattern is fixed")
});
static HEADING: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)^[ \t]*plan\s+[\w:]+(?:\s|#[^\n]*)*([({])").expect("the pattern is fixed"));

pub struct Signature {
    pub description: String,
    pub is_private: bool,
    pub parameters: Parameters,
}

impl Signature {
    pub fn read(code: &str, modules: &Modules) -> Result<Self, &'static str> {
        let heading = HEADING.captures(code).ok_or("it defines no plan")?;
        let whole = heading.get_match();
        let docs = Docs::read(&code[..whole.start()]);
        let written = if &heading[1] == "(" { split_parameters(&code[whole.end()..])? } else { Vec::new() };
        let parameter = |written: &String| -> Result<Parameter, &'static str> {
            let (type_text, rest) = split_at_variable(written).ok_or("a parameter has no name")?;
            let (name, default) = rest.split_once('=').map_or((rest, None), |(name, code)| (name, Some(code.trim())));
            let name = name.trim();
            let description = docs.parameters.get(name).map_or("", |text| text.trim());
            Ok(Parameter::of_code(name, type_text.trim(), default, description, &|alias| modules.type_alias(alias)))
        };
        Ok(Self {
            parameters: Parameters::Declared(written.iter().map(parameter).collect::<Result<_, _>>()?),
            description: [docs.summary.trim(), docs.text.trim()].join("\n").trim().into(),
            is_private: docs.is_private,
        })
    }
}

/// `code` follows the opening parenthesis. Comments are left out.
fn split_parameters(code: &str) -> Result<Vec<String>, &'static str> {
    let mut parameters = vec![String::new()];
    let mut depth = 0_usize;
    for token in TOKEN.captures_iter(code) {
        let text = &token[0];
        match token.name("before").map_or(text, |before| before.as_str()) {
            comment if comment.starts_with('#') || comment.starts_with("/*") => continue,
            "(" | "[" | "{" => depth += 1,
            ")" if depth == 0 => {
                parameters.retain(|parameter| !parameter.trim().is_empty());
                return Ok(parameters);
            }
            ")" | "]" | "}" => depth = depth.saturating_sub(1),
            "," if depth == 0 => {
                parameters.push(String::new());
                continue;
            }
            _ => {}
        }
        parameters.last_mut().into_iter().for_each(|parameter| parameter.push_str(text));
    }
    Err("its list of parameters never ends")
}

/// What stands before the first `$` that is in no string or pattern, and what follows it.
fn split_at_variable(written: &str) -> Option<(&str, &str)> {
    let sign = TOKEN.find_iter(written).find(|token| token.as_str() == "$")?;
    Some((&written[..sign.start()], &written[sign.end()..]))
}

/// The comment above a plan, with the tags of Puppet Strings.
#[derive(Default)]
struct Docs {
    summary: String,
    text: String,
    parameters: IndexMap<String, String>,
    is_private: bool,
}

impl Docs {
    fn read(before: &str) -> Self {
        let mut lines: Vec<&str> =
            before.trim_end().lines().rev().map_while(|line| line.trim().strip_prefix('#')).collect();
        lines.reverse();
        let mut docs = Self::default();
        let mut ignored = String::new();
        let mut open = &mut docs.text;
        for line in lines {
            let (tag, rest) = first_word(line);
            let mut text = rest;
            match tag {
                "@summary" => open = &mut docs.summary,
                "@param" => {
                    // The type may come first, in brackets.
                    let named =
                        if rest.starts_with('[') { rest.split_once("] ").map_or(rest, |(_, rest)| rest) } else { rest };
                    let name;
                    (name, text) = first_word(named);
                    open = docs.parameters.entry(name.trim_start_matches('$').into()).or_default();
                }
                _ if tag.starts_with('@') => {
                    docs.is_private |= tag == "@api" && rest == "private";
                    open = &mut ignored;
                }
                _ => text = line.trim(),
            }
            open.extend([text, "\n"]);
        }
        docs
    }
}

fn first_word(text: &str) -> (&str, &str) {
    let (word, rest) = text.trim().split_once(char::is_whitespace).unwrap_or((text.trim(), ""));
    (word, rest.trim())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn commas_and_signs_inside_types_defaults_and_comments_split_nothing() {
        let code = "# @summary Deploys\n# @param [String] a The first\n#   of two\n# @api private\nplan x::y (\n\
                    Pattern[/^(a,$/, /\\/]/] $a, # one, $two\n Hash $b = { 'x' => \"${a},)\" }, $c = ['p'],\n) { }";
        let Signature { description, is_private, parameters } = Signature::read(code, &Modules::default()).unwrap();
        assert_eq!((&*description, is_private), ("Deploys", true));
        let summaries = Vec::from_iter(parameters.declared().iter().map(|it| format!("{}: {}", it.name, it.summary())));
        assert_eq!(summaries[1..], ["b: Hash, default { 'x' => \"${a},)\" }", "c: Any, default [\"p\"]"]);
        assert_eq!(parameters.get("a").unwrap().description, "The first\nof two");
    }

    proptest! {
        #![proptest_config(crate::seeded::cases(500))]

        #[test]
        fn no_text_causes_a_panic(rest in r##"[a$=,/\\'"#()\[\]{} \né@]{0,40}"##) {
            let read = Signature::read(&format!("# {rest}\nplan a({rest}"), &Modules::default());
            prop_assert!(read.is_err() || rest.contains(')'));
        }
    }
}
