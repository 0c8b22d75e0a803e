//! A field for PQL: coloured, checked on each key, and completed from the language and the source.
//!
//! Start at [`Editor`], which the workbench and the filter dialog both hold.

mod draw;

use std::ops::Range;

pub use draw::coloured;

use super::completion_cache::{CompletionCache, HasCompletions, best_choices};
use super::menu::{Choice, Menu};
use crate::pql::{self, Advice, Completion, Cutoff, Entity, Lookup, Scope, SyntaxError};
use crate::source::suggest;
use crate::tui::widgets::TextField;
use crate::tui::{Action, Cx, Input, Rich, Tone};

#[derive(Clone, Copy)]
pub enum Dialect {
    Query,
    /// A node filter, or a query whose rows have `certname`.
    Scope(Cutoff),
}

pub struct Editor {
    dialect: Dialect,
    field: TextField,
    verdict: Verdict,
    pub menu: Menu,
    /// The bytes that a choice would replace. `None` while the menu is shut.
    completing: Option<Range<usize>>,
}

enum Verdict {
    Sound(Vec<Advice>),
    /// Wrong only where the typing has got to, which is no cause for red.
    Unfinished(SyntaxError),
    Wrong(SyntaxError),
}

impl Editor {
    pub fn new(dialect: Dialect, text: &str) -> Self {
        let verdict = Verdict::Sound(Vec::new());
        let mut editor =
            Self { dialect, field: TextField::default(), verdict, menu: Menu::default(), completing: None };
        editor.set(text);
        editor
    }

    pub fn text(&self) -> &str {
        self.field.value()
    }

    pub fn is_blank(&self) -> bool {
        self.text().trim().is_empty()
    }

    pub fn set(&mut self, text: &str) {
        self.field.set(text);
        self.shut_menu();
        self.judge(false);
    }

    /// The text with the brackets that it leaves open closed, and a query's braces added.
    pub fn finished(&self) -> String {
        let text = self.text().trim_end().to_owned() + &pql::closers(self.text());
        let lacks_braces = matches!(self.dialect, Dialect::Query) && !self.is_blank() && !text.contains('{');
        if lacks_braces { text + " {}" } else { text }
    }

    /// The finished text if it is sound. Otherwise the fault shows, even one at the very end.
    pub fn submit(&mut self) -> Option<String> {
        self.shut_menu();
        self.judge(false);
        let finished = matches!(self.verdict, Verdict::Sound(_)).then(|| self.finished())?;
        self.field.set(&finished);
        Some(finished)
    }

    fn judge(&mut self, is_typing: bool) {
        let text = self.finished();
        let advice = match self.dialect {
            _ if self.is_blank() => Ok(Vec::new()),
            Dialect::Query => pql::parse_checked(&text).map(|query| pql::advise(&query)),
            Dialect::Scope(cutoff) => Scope::read(&text, Some(cutoff)).map(|_| pql::advise_scope(&text)),
        };
        self.verdict = match advice {
            Ok(advice) => Verdict::Sound(advice),
            Err(error) if is_typing && self.may_be_mended(&error) => Verdict::Unfinished(error),
            Err(error) => Verdict::Wrong(error),
        };
    }

    fn may_be_mended(&self, error: &SyntaxError) -> bool {
        let is_past_the_text = error.span.end > self.text().trim_end().len();
        error.unfinished || is_past_the_text || (error.span.end == self.field.cursor() && !self.menu.is_empty())
    }

    /// One line on the text: its fault, or else its first trap.
    pub fn remark(&self) -> Option<Rich> {
        let advice = |error: &SyntaxError| format!(". {}", error.advice.as_deref().unwrap_or_default());
        match &self.verdict {
            Verdict::Wrong(error) => {
                Some(Rich::new(format!("✗ {}", error.message), Tone::Error).and(advice(error), Tone::Text))
            }
            Verdict::Unfinished(_) if self.has_menu() => None,
            Verdict::Unfinished(error) => {
                Some(Rich::new(format!("… {}", error.message.split(", ").next().unwrap_or_default()), Tone::Dim))
            }
            Verdict::Sound(advice) => {
                advice.first().map(|advice| Rich::new(format!("⚠ {}", advice.text), Tone::Warning))
            }
        }
    }

    pub fn has_menu(&self) -> bool {
        !self.menu.is_empty()
    }

    pub fn shut_menu(&mut self) {
        (self.menu, self.completing) = Default::default();
    }

    pub fn input<S: HasCompletions>(
        &mut self,
        input: &Input,
        completions: &mut CompletionCache,
        cx: &mut Cx<S>,
    ) -> bool {
        let length = self.text().len();
        if !self.field.input(input) {
            return false;
        }
        self.shut_menu();
        let is_typing = matches!(input, Input::Key(_)) && self.text().len() != length;
        if is_typing && !self.is_blank() {
            self.suggest(completions, cx);
        }
        self.judge(is_typing);
        true
    }

    /// Takes the actions that work the menu. Open is taken only once a choice is selected.
    pub fn act<S: HasCompletions>(
        &mut self,
        action: Action,
        completions: &mut CompletionCache,
        cx: &mut Cx<S>,
    ) -> bool {
        let choice = match action {
            Action::Complete if !self.has_menu() => None,
            Action::Complete => self.menu.selected_or_first().cloned(),
            Action::Open if self.menu.selected().is_some() => self.menu.selected().cloned(),
            Action::Back if self.has_menu() => {
                self.shut_menu();
                return true;
            }
            _ => return self.menu.act(action),
        };
        if let Some((choice, range)) = choice.zip(self.completing.clone()) {
            let goes_on = matches!(completions.paths.kind_of(&choice.text), Some("map"));
            self.field.replace(range, &(choice.text + if goes_on { "." } else { "" }));
            self.shut_menu();
            if !self.text()[..self.field.cursor()].ends_with([' ', '.', '(']) {
                self.judge(true);
                return true;
            }
        }
        self.resume(completions, cx);
        true
    }

    /// Opens the menu, as if the text had just been typed.
    pub fn resume<S: HasCompletions>(&mut self, completions: &mut CompletionCache, cx: &mut Cx<S>) {
        self.suggest(completions, cx);
        self.judge(true);
    }

    /// Refills an open menu from what has arrived.
    pub fn learned<S: HasCompletions>(&mut self, completions: &mut CompletionCache, cx: &mut Cx<S>) {
        if self.completing.is_some() {
            self.resume(completions, cx);
        }
    }

    fn suggest<S: HasCompletions>(&mut self, completions: &mut CompletionCache, cx: &mut Cx<S>) {
        let Completion { replace, typed, words, lookup } = match self.dialect {
            Dialect::Query => pql::complete(self.text(), self.field.cursor()),
            Dialect::Scope(_) => pql::complete_scope(self.text(), self.field.cursor()),
        };
        let mut choices = best_choices(words.into_iter().map(|word| Choice::new(word.text, word.about)), &typed);
        match lookup {
            Some(Lookup::FactPaths) => {
                completions.ask_for_paths(&typed, cx);
                choices.extend(completions.path_choices(&typed));
            }
            Some(Lookup::Values { entity, field, within }) => {
                let name = match entity {
                    Entity::Inventory => field.to_string(),
                    _ => format!("{entity} {field} {within:?}"),
                };
                let is_scoped = matches!(self.dialect, Dialect::Query);
                completions.ask_for_values(&name, cx, move |context| async move {
                    let scope = if is_scoped { context.scope } else { Scope::default() };
                    suggest::values(&*context.source, &scope, entity, &field, within.map(|within| *within)).await
                });
                let unit = if matches!(entity, Entity::Inventory | Entity::Nodes) { "node" } else { "row" };
                choices.extend(completions.value_choices(&name, &typed, unit, ToString::to_string));
            }
            None => {}
        }
        if matches!(&choices[..], [only] if only.text == typed) {
            choices.clear();
        }
        self.menu.refill(Menu::new(choices, false));
        self.completing = Some(replace);
    }
}
