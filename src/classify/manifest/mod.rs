//! Puppet code as a syntax tree.
//!
//! Start at [`Manifest::parse`]. Text goes through `lexer.rs`, then `parser.rs` and `expression.rs`, into the types of
//! `syntax.rs`.

mod expression;
mod lexer;
mod parser;
pub mod syntax;

use std::sync::Arc;

use fancy_regex::Regex;

use self::lexer::{Lexeme, ManifestToken};
use self::parser::Parser;
use self::syntax::{Block, Definition};
use crate::problem::{Problem, Result};

#[derive(Debug, Default)]
pub struct Manifest {
    /// The code outside any definition, with the name of each file.
    pub top: Vec<(Arc<str>, Block)>,
    /// The Hiera keys that any of its code looks up by name.
    pub keys: Vec<String>,
    nodes: Vec<NodeBlock>,
    classes: Vec<Arc<Definition>>,
    defined_types: Vec<Arc<Definition>>,
    functions: Vec<Arc<Definition>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum DefinitionKind {
    Class,
    DefinedType,
    Function,
}

#[derive(Debug)]
pub struct NodeBlock {
    /// As written, such as `node /^web/`.
    pub heading: Arc<str>,
    pub file: Arc<str>,
    names: Vec<String>,
    patterns: Vec<Regex>,
    pub body: Block,
}

impl Manifest {
    pub fn parse(text: &str, file: &Arc<str>) -> Result<Self> {
        let tokens = lexer::tokens(text).map_err(|(line, what)| bad(file, line, format!("{what} never ends")))?;
        check_brackets(&tokens, file)?;
        let mut parser = Parser::new(&tokens, file);
        let top = parser.statements().map_err(|(line, cause)| bad(file, line, cause))?;
        Ok(Self { top: vec![(file.clone(), top)], ..parser.manifest })
    }

    pub fn append(&mut self, mut other: Self) {
        self.top.append(&mut other.top);
        self.keys.append(&mut other.keys);
        self.nodes.append(&mut other.nodes);
        self.classes.append(&mut other.classes);
        self.defined_types.append(&mut other.defined_types);
        self.functions.append(&mut other.functions);
    }

    pub fn definition(&self, kind: DefinitionKind, name: &str) -> Option<Arc<Definition>> {
        let definitions = match kind {
            DefinitionKind::Class => &self.classes,
            DefinitionKind::DefinedType => &self.defined_types,
            DefinitionKind::Function => &self.functions,
        };
        definitions.iter().find(|definition| *definition.name == *name).cloned()
    }

    pub fn has_node_blocks(&self) -> bool {
        !self.nodes.is_empty()
    }

    /// By its exact name, or else the first pattern that matches, or else `default`.
    pub fn node_block(&self, certname: &str) -> Option<&NodeBlock> {
        let certname = certname.to_lowercase();
        let named = |name: &str| self.nodes.iter().find(|block| block.names.iter().any(|known| known == name));
        let matches =
            |block: &&NodeBlock| block.patterns.iter().any(|regex| regex.is_match(&*certname).unwrap_or(false));
        named(&certname).or_else(|| self.nodes.iter().find(matches)).or_else(|| named("default"))
    }
}

/// The parser would name a later line for a bracket that is never closed.
fn check_brackets(tokens: &[Lexeme], file: &str) -> Result<()> {
    let mut open = Vec::new();
    for &Lexeme { token, line, .. } in tokens {
        match token {
            ManifestToken::Mark(mark @ ("(" | "[" | "{")) => open.push((mark, line)),
            ManifestToken::Mark(mark @ (")" | "]" | "}")) => match (open.pop(), mark) {
                (Some(("(", _)), ")") | (Some(("[", _)), "]") | (Some(("{", _)), "}") => {}
                _ => return Err(bad(file, line, format!("this `{mark}` closes nothing"))),
            },
            _ => {}
        }
    }
    open.pop().map_or(Ok(()), |(mark, line)| Err(bad(file, line, format!("this `{mark}` is never closed"))))
}

fn bad(file: &str, line: usize, cause: impl std::fmt::Display) -> Problem {
    Problem::usage(cause).within(format!("{file}, line {line}")).next("Check the file with `puppet parser validate`.")
}
