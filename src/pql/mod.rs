//! The Puppet Query Language: reading it, checking it, printing it, and naming sets of nodes with it.

mod ast;
mod check;
mod error;
mod lexer;
mod parser;
mod path;
mod pattern;
mod printer;
pub mod schema;
mod scope;

pub use ast::{Call, Column, Entity, Expr, Field, Function, Literal, Op, Path, Query, Segment, SortKey, Span};
pub use check::check;
pub use error::SyntaxError;
pub use parser::{MAX_LENGTH, MAX_NESTING, parse, parse_filter};
pub use pattern::escape_pattern;
pub use printer::quote;
pub use scope::{Cutoff, Naming, Scope, Selectors};
