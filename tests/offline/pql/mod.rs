//! The language, scopes, the filter builder and the Query screen.

mod builder;
mod completion;
mod generated;
mod saved;
mod scope;
mod screens;
mod syntax;
