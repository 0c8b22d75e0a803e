//! The syntax tree of Puppet code, as far as it bears on classes and variables.

use std::sync::{Arc, OnceLock};

use fancy_regex::Regex;
use serde_json::Value;

/// The functions that can declare a class.
const DECLARING_FUNCTIONS: [&str; 8] = [
    "include",
    "contain",
    "require",
    "hiera_include",
    "call",
    "create_resources",
    "ensure_resource",
    "ensure_resources",
];
const LOOKUP_FUNCTIONS: [&str; 5] = ["lookup", "hiera", "hiera_array", "hiera_hash", "hiera_include"];
/// The commonest types that are no site's definitions.
const NATIVE_TYPES: [&str; 12] =
    ["anchor", "augeas", "cron", "exec", "file", "file_line", "group", "host", "notify", "package", "service", "user"];

#[derive(Debug)]
pub struct Code {
    pub line: usize,
    /// Whether running it may declare a class. Other code is worked out only if its value is needed.
    pub may_declare: bool,
    pub expression: Expression,
}

pub type Block = Vec<Code>;

#[derive(Debug)]
pub enum Expression {
    Literal(Value),
    Default,
    Pattern(Pattern),
    /// A capitalised name.
    Type(String),
    /// The parts of a double-quoted string.
    Text(Vec<Code>),
    Variable(String),
    List(Vec<Code>),
    Hash(Vec<(Code, Code)>),
    Index(Box<Code>, Vec<Code>),
    Not(Box<Code>),
    /// `*list`
    Unfold(Box<Code>),
    Binary(&'static str, Box<Code>, Box<Code>),
    Assign(Box<Code>, Box<Code>),
    /// `a.f(b)` is `f(a, b)`.
    Call(Call),
    /// Each test with its block, and then the `else`.
    If(Vec<(Code, Block)>, Block),
    /// A `case` or a selector.
    Case(Box<Code>, Vec<(Vec<Code>, Block)>),
    Resource(Resource),
    /// Whose value is of no use here, such as a heredoc or a chain of resources. Its parts may still declare.
    Other(Vec<Code>),
}

#[derive(Debug)]
pub struct Pattern {
    text: String,
    compiled: OnceLock<Option<Regex>>,
}

#[derive(Debug)]
pub struct Call {
    pub function: String,
    pub arguments: Vec<Code>,
    pub lambda: Option<Lambda>,
}

#[derive(Debug)]
pub struct Lambda {
    pub parameters: Vec<Parameter>,
    pub body: Block,
}

#[derive(Debug)]
pub struct Parameter {
    pub name: String,
    pub default: Option<Code>,
}

#[derive(Debug)]
pub struct Resource {
    pub kind: Box<Code>,
    /// It counts only if something realises it.
    pub is_virtual: bool,
    /// Each title with its attributes. The attribute `*` holds a hash of them.
    pub bodies: Vec<(Code, Vec<(String, Code)>)>,
}

/// A class or a defined type.
#[derive(Debug)]
pub struct Definition {
    pub name: Arc<str>,
    pub file: Arc<str>,
    pub line: usize,
    pub parameters: Vec<Parameter>,
    pub parent: Option<String>,
    pub body: Block,
    /// The Hiera keys that it looks up by name, in any branch.
    pub keys: Vec<String>,
}

impl Call {
    /// The key of a lookup, if it is written out.
    pub fn key(&self) -> Option<&str> {
        let name = self.arguments.first().filter(|_| LOOKUP_FUNCTIONS.contains(&self.function.as_str()))?;
        match &name.expression {
            Expression::Hash(options) => {
                literal_text(&options.iter().find(|(key, _)| literal_text(key) == Some("name"))?.1)
            }
            _ => literal_text(name),
        }
    }
}

pub fn literal_text(code: &Code) -> Option<&str> {
    match &code.expression {
        Expression::Literal(value) => value.as_str(),
        Expression::Text(parts) if parts.len() == 1 => literal_text(&parts[0]),
        _ => None,
    }
}

impl Definition {
    pub fn may_declare(&self) -> bool {
        may_declare(&self.body)
    }
}

pub fn may_declare<'a>(codes: impl IntoIterator<Item = &'a Code>) -> bool {
    codes.into_iter().any(|code| code.may_declare)
}

impl Code {
    pub fn new(line: usize, expression: Expression) -> Self {
        let in_branches = |(test, block): &(Code, Block)| test.may_declare || may_declare(block);
        let may_declare = match &expression {
            Expression::List(parts) | Expression::Other(parts) => may_declare(parts),
            Expression::Binary(_, left, right) | Expression::Assign(left, right) => {
                left.may_declare || right.may_declare
            }
            Expression::Call(Call { function, arguments, lambda }) => {
                // A module's own function may be in the Puppet language.
                DECLARING_FUNCTIONS.contains(&function.as_str())
                    || function.contains("::")
                    || may_declare(arguments)
                    || lambda.as_ref().is_some_and(|lambda| may_declare(&lambda.body))
            }
            Expression::If(branches, otherwise) => branches.iter().any(in_branches) || may_declare(otherwise),
            Expression::Case(_, branches) => branches.iter().any(|(_, block)| may_declare(block)),
            Expression::Resource(Resource { kind, .. }) => {
                !matches!(&kind.expression, Expression::Literal(Value::String(name)) if NATIVE_TYPES.contains(&name.as_str()))
            }
            _ => false,
        };
        Self { line, may_declare, expression }
    }
}

impl Pattern {
    pub fn new(text: &str) -> Self {
        Self { text: text.into(), compiled: OnceLock::new() }
    }

    /// `None` for a pattern that only Ruby understands.
    pub fn matches(&self, text: &str) -> Option<bool> {
        // In Ruby, `^` and `$` always match at each line.
        self.compiled.get_or_init(|| Regex::new(&format!("(?m){}", self.text)).ok()).as_ref()?.is_match(text).ok()
    }
}
