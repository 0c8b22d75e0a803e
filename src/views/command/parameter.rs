//! What a list's command takes. A parameter is a constant that knows its type, so it is never looked up by a word.

use std::collections::HashMap;
use std::fmt::Display;
use std::sync::Arc;

use jiff::Timestamp;
use strum::VariantArray;

use crate::config::Settings;
use crate::pql::Scope;
use crate::problem::{Problem, Result};
use crate::run::PastRuns;
use crate::source::Source;
use crate::source::queries::{TimeRange, nodes_named};
use crate::views::display::Clock;

pub const NODE: Parameter<Scope> =
    Parameter::option("node", "NAME", "Only this node, by certname or short name; * and ? match", read_nodes);
/// [`NODE`] as an operand, for a list that is often about one node.
pub const ONE_NODE: Parameter<Scope> =
    Parameter::operand("NODE", "Only this node, by certname or short name", read_nodes);
pub const FILTER: Parameter<String> = Parameter::option(
    "filter",
    "WORDS",
    "Only rows that have all these words, and none that starts with !",
    Parameter::text,
);
pub const SINCE: Parameter<Timestamp> = Parameter::option(
    "since",
    "WHEN",
    "From this day (2026-03-01), time (2026-03-01T14:00) or age (12h, 30d)",
    |text, clock| clock.read_start(text),
);
pub const UNTIL: Parameter<Timestamp> =
    Parameter::option("until", "WHEN", "Up to this time, or to the end of this day", |text, clock| {
        clock.read_end(text)
    });

/// The snapshots that it names come opened, in [`Arguments::earlier`].
pub const EARLIER: Syntax = Syntax {
    name: "earlier",
    form: Form::Snapshots,
    help: "An earlier snapshot, for changes of facts and classes; may be repeated",
};

fn read_nodes(name: &str, _: &Clock) -> Result<Scope> {
    nodes_named(name)
}

/// How a parameter is written, and its line of help.
#[derive(Clone, Copy)]
pub struct Syntax {
    pub name: &'static str,
    pub form: Form,
    pub help: &'static str,
}

#[derive(Clone, Copy)]
pub enum Form {
    /// A value with no name in front of it. It may be left out.
    Operand,
    /// A name alone.
    Switch,
    /// A name and a value.
    Option { placeholder: &'static str },
    /// A name and a file, any number of times. Confined accounts may not use it.
    Snapshots,
    /// A name and one of some words.
    Choice { placeholder: &'static str, words: fn() -> Vec<String> },
}

type Read<T> = fn(&str, &Clock) -> Result<T>;

pub struct Parameter<T> {
    pub syntax: Syntax,
    read: Read<T>,
}

impl<T> Parameter<T> {
    pub const fn operand(placeholder: &'static str, help: &'static str, read: Read<T>) -> Self {
        Self { syntax: Syntax { name: placeholder, form: Form::Operand, help }, read }
    }

    pub const fn option(name: &'static str, placeholder: &'static str, help: &'static str, read: Read<T>) -> Self {
        Self { syntax: Syntax { name, form: Form::Option { placeholder }, help }, read }
    }
}

impl<T: VariantArray + Display + Clone> Parameter<T> {
    /// One of an enum's variants, by the word that it displays.
    pub const fn choice(name: &'static str, placeholder: &'static str, help: &'static str) -> Self {
        let form = Form::Choice { placeholder, words: || T::VARIANTS.iter().map(T::to_string).collect() };
        Self { syntax: Syntax { name, form, help }, read: Self::variant }
    }

    fn variant(word: &str, _: &Clock) -> Result<T> {
        let variant = T::VARIANTS.iter().find(|variant| variant.to_string().eq_ignore_ascii_case(word));
        variant.cloned().ok_or_else(|| Problem::usage(format!("{word} is not one of the choices")))
    }
}

impl Parameter<()> {
    pub const fn switch(name: &'static str, help: &'static str) -> Self {
        Self { syntax: Syntax { name, form: Form::Switch, help }, read: |_, _| Ok(()) }
    }
}

impl Parameter<String> {
    /// Reads a value as it is, but for the space around it.
    pub fn text(text: &str, _: &Clock) -> Result<String> {
        Ok(text.trim().into())
    }
}

/// How much of an endless list is wanted, where the user gives no limit.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    /// A person will read it.
    Screenful,
    /// As much as an export holds, for a program or a filter to go through.
    Export,
}

/// What one call of a command was given.
pub struct Arguments<'a> {
    /// By the parameter's name. A switch's value is empty.
    pub given: HashMap<&'static str, String>,
    pub extent: Extent,
    pub settings: &'a Settings,
    pub runs: PastRuns,
    pub earlier: Vec<Arc<dyn Source>>,
    /// The source's, so that an age in a snapshot counts from when it was taken.
    pub clock: &'a Clock,
}

impl Arguments<'_> {
    pub fn get<T>(&self, parameter: &Parameter<T>) -> Result<Option<T>> {
        self.given.get(parameter.syntax.name).map(|text| (parameter.read)(text, self.clock)).transpose()
    }

    pub fn has<T>(&self, parameter: &Parameter<T>) -> bool {
        self.given.contains_key(parameter.syntax.name)
    }

    /// From [`SINCE`] and [`UNTIL`].
    pub fn time_range(&self) -> Result<TimeRange> {
        TimeRange::new(self.get(&SINCE)?, self.get(&UNTIL)?)
    }

    /// From [`NODE`] and [`ONE_NODE`]; every node without them.
    pub fn named_nodes(&self) -> Result<Scope> {
        Ok(self.get(&NODE)?.unwrap_or_default().and(self.get(&ONE_NODE)?.unwrap_or_default()))
    }
}
