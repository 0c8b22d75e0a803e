//! The fact paths and values that a screen has fetched to offer as choices.

use std::collections::HashMap;

use super::menu::{Choice, MOST_CHOICES};
use crate::pql::Literal;
use crate::problem::{Problem, Result};
use crate::source::suggest::{self, CountedValue, FactPaths};
use crate::text;
use crate::tui::{Cx, QueryContext, Screen};

/// A screen that offers choices from the source.
pub trait HasCompletions: Screen {
    fn completions(&mut self) -> &mut CompletionCache;

    /// More has arrived.
    fn learned(&mut self, cx: &mut Cx<Self>);
}

#[derive(Default)]
pub struct CompletionCache {
    pub paths: FactPaths,
    paths_asked: Extent,
    pub awaits_paths: bool,
    /// By the name that they were asked for under.
    values: HashMap<String, Vec<Known>>,
    awaited: Option<String>,
    /// Why the latest choices could not be fetched. Typing still works without them.
    pub failure: Option<Problem>,
}

#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
enum Extent {
    #[default]
    Nothing,
    Usual,
    All,
}

struct Known {
    counted: CountedValue,
    /// In lower case and without quotes, for matching.
    key: String,
}

impl CompletionCache {
    /// For when the scope or the masking has changed. Paths are fetched again too, in case that failed.
    pub fn forget<S: HasCompletions>(&mut self, cx: &mut Cx<S>) {
        cx.cancel("values");
        (self.values, self.awaited, self.paths_asked) = Default::default();
    }

    pub fn is_waiting(&self) -> bool {
        self.awaited.is_some()
    }

    pub fn ask_for_paths<S: HasCompletions>(&mut self, typed: &str, cx: &mut Cx<S>) {
        let wanted = if self.paths.lacks(typed) { Extent::All } else { Extent::Usual };
        if wanted <= self.paths_asked {
            return;
        }
        self.paths_asked = wanted;
        self.awaits_paths = true;
        let fetch = move |context: QueryContext| async move {
            match wanted {
                Extent::All => FactPaths::all(&*context.source).await,
                _ => FactPaths::usual(&*context.source).await,
            }
        };
        cx.lasting_query("paths", fetch, |screen, paths, cx| {
            let completions = screen.completions();
            completions.awaits_paths = false;
            completions.failure = paths.map(|paths| completions.paths = paths).err();
            screen.learned(cx);
        });
    }

    pub fn ask_for_values<S: HasCompletions, F>(
        &mut self,
        name: &str,
        cx: &mut Cx<S>,
        fetch: impl FnOnce(QueryContext) -> F + Send + 'static,
    ) where
        F: Future<Output = Result<Vec<CountedValue>>> + Send + 'static,
    {
        // Grouping by a map would fetch it from every node, and it could not be typed anyway.
        let is_tree = matches!(self.paths.kind_of(name), Some("map" | "list"));
        if is_tree || self.values.contains_key(name) || self.awaited.as_deref() == Some(name) {
            return;
        }
        let name = self.awaited.insert(name.into()).clone();
        cx.lasting_query("values", fetch, move |screen, values, cx| {
            let completions = screen.completions();
            completions.failure = values.as_ref().err().cloned();
            completions.values.insert(name, values.unwrap_or_default().into_iter().map(Known::new).collect());
            completions.awaited = None;
            screen.learned(cx);
        });
    }

    pub fn path_choices(&self, typed: &str) -> impl Iterator<Item = Choice> {
        self.paths.matching(typed, MOST_CHOICES).into_iter().map(|path| Choice::new(&*path.text, path.kind))
    }

    pub fn values(&self, name: &str) -> impl Iterator<Item = &Literal> {
        self.values.get(name).into_iter().flatten().map(|known| &known.counted.value)
    }

    /// An opening quote keeps only strings. `unit` is what the counts are of.
    pub fn value_choices(
        &self,
        name: &str,
        typed: &str,
        unit: &str,
        spell: impl Fn(&Literal) -> String,
    ) -> Vec<Choice> {
        let inside_quotes = typed.strip_prefix(['"', '\'']);
        let known = self.values.get(name).into_iter().flatten();
        let known = known.filter(|known| inside_quotes.is_none() || known.counted.value.as_str().is_some());
        let choice = |known: &Known| {
            let count = known.counted.count.map(|count| text::count_of(count, unit));
            Choice::new(spell(&known.counted.value), count.unwrap_or_default())
        };
        let best = suggest::best(known, |known| &known.key, inside_quotes.unwrap_or(typed), MOST_CHOICES);
        best.into_iter().map(choice).collect()
    }
}

impl Known {
    fn new(counted: CountedValue) -> Self {
        let key = counted.value.as_str().map_or_else(|| counted.value.to_string(), str::to_lowercase);
        Self { counted, key }
    }
}

/// The best of a short list of fixed choices.
pub fn best_choices(choices: impl IntoIterator<Item = Choice>, typed: &str) -> Vec<Choice> {
    suggest::best(choices, |choice| choice.text.trim_start_matches('"'), typed.trim_start_matches('"'), MOST_CHOICES)
}
