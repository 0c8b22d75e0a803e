//! The Puppet Query Language: reading it, checking it, printing it, and naming sets of nodes with it.
//!
//! Start with the syntax tree in `ast`. [`parse`] makes one from text and `Display` prints it back; [`check()`] holds it
//! against the [`schema`], and [`advise`] names the traps that pass. A [`Scope`] is a set of nodes that narrows any
//! query, and [`builder`] shows one as rows. `complete` and `highlight` serve the editor. Nothing here does any I/O.

mod advice;
mod ast;
pub mod builder;
mod check;
mod complete;
mod error;
mod highlight;
mod json_form;
pub mod jsonb;
mod lexer;
mod parser;
mod path;
mod pattern;
mod printer;
mod redact;
pub mod schema;
mod scope;
mod unit;

pub use advice::{Advice, advise, advise_scope};
pub use ast::{
    Delivery, Entity, Expr, Field, Function, FunctionCall, Literal, Op, Path, PathSegment, Query, SelectedColumn,
    SortKey, Span,
};
pub use check::{LONGEST_COLUMN, check, parse_checked};
pub use complete::{Completion, Lookup, Word, closers, complete, complete_scope};
pub use error::SyntaxError;
pub use highlight::{SyntaxClass, highlight};
pub use json_form::{from_json_form, request_form, to_json_form};
pub use parser::{MAX_LENGTH, parse, parse_filter};
pub use pattern::escape_pattern;
pub use printer::quote;
pub use redact::redacted;
pub use scope::{
    Below, Cutoff, FactOrdering, HeldVersion, Naming, OrderedFact, Scope, Selectors, Versioned, alternatives,
    capitalised,
};
pub use unit::{FactUnit, Quantity};
