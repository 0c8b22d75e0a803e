//! YAML as Ruby reads it, keeping each value's line and quoting, which plain deserialising loses.
//!
//! Start at [`parse`]. `scalar` decides whether an unquoted value is a number, a boolean or null.

mod events;
mod scalar;

use std::collections::HashMap;

use indexmap::IndexMap;
use serde_json::Value;

use self::events::{Event, Events, Place};
use crate::problem::{Problem, Result};

pub const DEEPEST_NESTING: usize = 100;
/// What aliases may add to a document, in values and bytes of text. Stops alias bombs.
const MOST_COPIED: usize = 32 << 20;
/// What a value costs against [`MOST_COPIED`], apart from its text.
const VALUE_COST: usize = 32;

#[derive(Clone, Debug, PartialEq)]
pub struct YamlNode {
    /// Counted from 1. A map's entry has the line of its key.
    pub line: usize,
    pub content: YamlContent,
}

#[derive(Clone, Debug, PartialEq)]
pub enum YamlContent {
    Scalar(String, Style),
    List(Vec<YamlNode>),
    Map(IndexMap<String, YamlNode>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// Unquoted, so it may be a number, a boolean or null.
    Plain,
    SingleQuoted,
    DoubleQuoted,
    /// `|`
    Literal,
    /// `>`
    Folded,
}

impl YamlNode {
    /// A value from elsewhere, as if it were written on this line.
    pub fn of_json(value: &Value, line: usize) -> Self {
        let content = match value {
            Value::String(text) => YamlContent::Scalar(text.clone(), Style::SingleQuoted),
            Value::Array(items) => YamlContent::List(items.iter().map(|item| Self::of_json(item, line)).collect()),
            Value::Object(entries) => {
                YamlContent::Map(entries.iter().map(|(key, item)| (key.clone(), Self::of_json(item, line))).collect())
            }
            other => YamlContent::Scalar(other.to_string(), Style::Plain),
        };
        Self { line, content }
    }

    pub fn to_json(&self) -> Value {
        match &self.content {
            YamlContent::Scalar(text, Style::Plain) => scalar::plain(text),
            YamlContent::Scalar(text, _) => text.as_str().into(),
            YamlContent::List(items) => items.iter().map(Self::to_json).collect(),
            YamlContent::Map(entries) => entries.iter().map(|(key, node)| (key.clone(), node.to_json())).collect(),
        }
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        self.as_map()?.get(key)
    }

    pub fn as_map(&self) -> Option<&IndexMap<String, Self>> {
        if let YamlContent::Map(entries) = &self.content { Some(entries) } else { None }
    }

    pub fn as_list(&self) -> Option<&[Self]> {
        if let YamlContent::List(items) = &self.content { Some(items) } else { None }
    }

    /// A scalar as it was written, whatever its type.
    pub fn as_text(&self) -> Option<&str> {
        if let YamlContent::Scalar(text, _) = &self.content { Some(text) } else { None }
    }

    pub fn is_null(&self) -> bool {
        matches!(&self.content, YamlContent::Scalar(text, Style::Plain) if scalar::plain(text).is_null())
    }

    /// Its cost against [`MOST_COPIED`], and its depth.
    fn measure(&self) -> (usize, usize) {
        let add = |(cost, depth): (usize, usize), (key, child): (&str, &Self)| {
            let (child_cost, child_depth) = child.measure();
            (cost + key.len() + child_cost, depth.max(child_depth + 1))
        };
        match &self.content {
            YamlContent::Scalar(text, _) => (VALUE_COST + text.len(), 0),
            YamlContent::List(items) => items.iter().map(|item| ("", item)).fold((VALUE_COST, 1), add),
            YamlContent::Map(entries) => entries.iter().map(|(key, node)| (&**key, node)).fold((VALUE_COST, 1), add),
        }
    }
}

/// The first document of `text`, which is null if there is none. Errors call the text `name`.
pub fn parse(text: &str, name: &str) -> Result<YamlNode> {
    let bad = |line, cause: String| {
        Problem::usage(cause).within(format!("{name}, line {line}")).next("Correct the YAML there and try again.")
    };
    let mut tree = Tree::default();
    let mut events = Events::new(text);
    let line_of = |place| match place {
        Place::Line(line) => line,
        Place::Byte(offset) => text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1,
    };
    while let Some((event, line)) = events.next().map_err(|(cause, place)| bad(line_of(place), cause))? {
        if let Some(root) = tree.take(event, line).map_err(|cause| bad(line, cause))? {
            return Ok(root);
        }
    }
    Ok(YamlNode { line: 1, content: YamlContent::Scalar(String::new(), Style::Plain) })
}

/// A list or map whose end has not been read.
struct Open {
    node: YamlNode,
    anchor: Option<String>,
    key: Option<YamlNode>,
}

#[derive(Default)]
struct Tree {
    open: Vec<Open>,
    anchors: HashMap<String, YamlNode>,
    copied: usize,
}

impl Tree {
    /// Returns the root once it is whole.
    fn take(&mut self, event: Event, line: usize) -> Result<Option<YamlNode>, String> {
        let (node, anchor) = match event {
            Event::ListStart { anchor } => return self.begin(YamlContent::List(Vec::new()), anchor, line),
            Event::MapStart { anchor } => return self.begin(YamlContent::Map(IndexMap::new()), anchor, line),
            Event::End => self.open.pop().map(|open| (open.node, open.anchor)).ok_or("an end without a start")?,
            Event::Scalar { text, style, anchor } => {
                (YamlNode { line, content: YamlContent::Scalar(text, style) }, anchor)
            }
            Event::Alias(name) => {
                if self.open.iter().any(|open| open.anchor.as_ref() == Some(&name)) {
                    return Err("an alias refers to a value that holds it".into());
                }
                let node =
                    self.anchors.get(&name).ok_or_else(|| format!("no anchor &{name} comes before its alias"))?;
                let node = node.clone();
                self.charge(&node)?;
                (node, None)
            }
        };
        if let Some(anchor) = anchor {
            self.charge(&node)?;
            self.anchors.insert(anchor, node.clone());
        }
        match self.open.last_mut() {
            Some(parent) => {
                parent.add(node);
                Ok(None)
            }
            None => Ok(Some(node)),
        }
    }

    fn begin(&mut self, content: YamlContent, anchor: Option<String>, line: usize) -> Result<Option<YamlNode>, String> {
        self.open.push(Open { node: YamlNode { line, content }, anchor, key: None });
        self.allow_depth(0).map(|()| None)
    }

    fn charge(&mut self, copy: &YamlNode) -> Result<(), String> {
        let (cost, depth) = copy.measure();
        self.copied += cost;
        if self.copied > MOST_COPIED {
            return Err(format!("aliases expand to more than the limit of {}", crate::text::bytes(MOST_COPIED as u64)));
        }
        self.allow_depth(depth)
    }

    fn allow_depth(&self, below: usize) -> Result<(), String> {
        if self.open.len() + below > DEEPEST_NESTING {
            return Err(format!("nested more deeply than the limit of {DEEPEST_NESTING}"));
        }
        Ok(())
    }
}

impl Open {
    fn add(&mut self, node: YamlNode) {
        match (&mut self.node.content, self.key.take()) {
            (YamlContent::List(items), _) => items.push(node),
            (YamlContent::Map(entries), Some(key)) => {
                let line = key.line;
                let name = match key.content {
                    YamlContent::Scalar(name, _) if name == "<<" && can_merge(&node) => {
                        return merge_into(entries, node);
                    }
                    YamlContent::Scalar(name, _) => name,
                    // Ruby takes any value for a key, as in an unquoted `{{ name }}`.
                    _ => key.to_json().to_string(),
                };
                entries.insert(name, YamlNode { line, ..node });
            }
            _ => self.key = Some(node),
        }
    }
}

/// Otherwise `<<` is a key like any other.
fn can_merge(node: &YamlNode) -> bool {
    node.as_map().is_some() || node.as_list().is_some_and(|items| items.iter().all(|item| item.as_map().is_some()))
}

/// As in Ruby, `<<` overwrites the keys above it, and the earlier of several maps wins.
fn merge_into(entries: &mut IndexMap<String, YamlNode>, merged: YamlNode) {
    match merged.content {
        YamlContent::Map(more) => entries.extend(more),
        YamlContent::List(maps) => {
            for map in maps.into_iter().rev() {
                merge_into(entries, map);
            }
        }
        YamlContent::Scalar(..) => {}
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    #[test]
    fn lines_styles_and_merges_are_kept() {
        let root = parse("base: &b {x: 1, y: no}\nother:\n  <<: *b\n  x: '2'\nempty:\n", "f").unwrap();
        assert_eq!(
            root.to_json(),
            json!({"base": {"x": 1, "y": false}, "other": {"x": "2", "y": false}, "empty": null})
        );
        let x = root.get("other").and_then(|other| other.get("x")).unwrap();
        assert_eq!(x, &YamlNode { line: 4, content: YamlContent::Scalar("2".into(), Style::SingleQuoted) });
        assert!(parse("# nothing\n", "f").unwrap().is_null());
    }

    #[test]
    fn what_ruby_takes_beyond_the_specification_is_taken() {
        let k = |text| parse(text, "f").unwrap().to_json()["k"].clone();
        assert_eq!(k("a: &x foo\nk:\n  *x: 1\n"), json!({"foo": 1}));
        assert_eq!(k("k: 'a'#comment\n"), json!("a"));
        assert_eq!(k("k: [-, a]\n"), json!(["-", "a"]));
        assert_eq!(k("k: [\n'a',\n]\n"), json!(["a"]));
        assert_eq!(k("k: 'a\nb'\n"), json!("a b"));
        assert_eq!(k("k:\n  <<: a\n"), json!({"<<": "a"}));
        assert_eq!(k("j: {{ name }}\nk: |\n  a"), json!("a"));
    }

    #[test]
    fn bombs_cycles_and_deep_nests_are_refused() {
        let level = |n: usize| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9));
        let bomb: String = std::iter::once("a0: &a0 x\n".into()).chain((1..12).map(level)).collect();
        assert!(parse(&bomb, "f").unwrap_err().cause.contains("aliases expand"));
        assert!(parse("&a [*a]", "f").unwrap_err().cause.contains("holds it"));
        assert!(parse(&("[".repeat(200) + &"]".repeat(200)), "f").unwrap_err().cause.contains("nested more deeply"));
        assert!(parse("a: 1\n b: [", "f").unwrap_err().cause.starts_with("f, line 2: "));
    }

    fn any_value() -> impl Strategy<Value = Value> {
        let text = "[ -~é\n\t]{0,8}";
        let scalar = prop_oneof![
            Just(Value::Null),
            any::<bool>().prop_map(Value::from),
            any::<i64>().prop_map(Value::from),
            text.prop_map(Value::from),
        ];
        scalar.prop_recursive(4, 24, 4, move |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
                prop::collection::vec((text, inner), 0..4).prop_map(Value::from_iter),
            ]
        })
    }

    proptest! {
        #![proptest_config(crate::seeded::cases(2_000))]

        #[test]
        fn json_reads_as_the_same_value(value in any_value()) {
            prop_assert_eq!(parse(&format!("{value:#}"), "f").map(|node| node.to_json()), Ok(value));
        }

        #[test]
        fn any_text_is_read_or_refused_at_a_line(text in r"(a|: |\n|  |- |&a |\*a|<<|0x|[\[\]{}'|1,é]){0,14}") {
            match parse(&text, "f") {
                Ok(node) => drop(node.to_json()),
                Err(problem) => prop_assert!(problem.cause.starts_with("f, line ")),
            }
        }
    }
}
