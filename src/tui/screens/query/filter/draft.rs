//! A row while it is typed: its field, then its operator, then its value.

use crate::pql::builder::{FilterRule, Operator, RuleSubject, SiteConventions};
use crate::pql::{FactUnit, Literal, Scope, SyntaxError};
use crate::source::suggest;
use crate::tui::Cx;
use crate::tui::screens::query::completion_cache::{CompletionCache, HasCompletions, best_choices};
use crate::tui::screens::query::menu::{Choice, Menu};
use crate::tui::widgets::TextField;

const AS_TYPED: &str = "as typed";

#[derive(Clone)]
pub enum DraftStep {
    Subject,
    Operator(RuleSubject),
    Value(RuleSubject, Operator),
}

pub struct FilterDraft {
    pub step: DraftStep,
    pub field: TextField,
    pub menu: Menu,
    /// Why the last attempt to go on failed.
    pub error: Option<SyntaxError>,
}

impl FilterDraft {
    pub fn is_untouched(&self) -> bool {
        matches!(self.step, DraftStep::Subject) && self.field.value().is_empty()
    }

    pub fn at(step: DraftStep, text: &str) -> Self {
        let placeholder = match &step {
            DraftStep::Subject => "a field, a fact or package:NAME, or type PQL",
            DraftStep::Operator(_) => "operator",
            DraftStep::Value(subject, _) if subject.is_time() => "2h ago, or 2026-01-31 09:00 (UTC)",
            DraftStep::Value(_, Operator::OneOf) => "values, with commas between",
            DraftStep::Value(subject, operator) if operator.is_ordering() => {
                subject.unit().map_or("value", FactUnit::examples)
            }
            DraftStep::Value(..) => "value",
        };
        Self { step, field: TextField::new(text).placeholder(placeholder), menu: Menu::default(), error: None }
    }

    pub fn editing(rule: &FilterRule) -> Self {
        match rule.operator.takes_value() {
            true => Self::at(DraftStep::Value(rule.subject.clone(), rule.operator), &rule.values_text()),
            false => Self::at(DraftStep::Operator(rule.subject.clone()), ""),
        }
    }

    /// The values of a list that are finished, and the text that is being typed.
    fn split(&self) -> (&str, &str) {
        let text = self.field.value();
        let last = match self.step {
            DraftStep::Value(_, Operator::OneOf) => FilterRule::list_items(text).last().copied().unwrap_or_default(),
            _ => text,
        };
        (&text[..text.len() - last.len()], last.trim())
    }

    /// The text as it would be with the selected choice taken.
    fn chosen(&self) -> String {
        match (self.menu.selected(), self.split()) {
            (Some(choice), (finished, _)) => format!("{finished} {}", choice.text).trim_start().into(),
            (None, _) => self.field.value().into(),
        }
    }

    /// The rule that going on now would make.
    pub fn rule(&self, site: &SiteConventions) -> Option<Result<FilterRule, SyntaxError>> {
        let (subject, operator) = match &self.step {
            DraftStep::Subject => return None,
            DraftStep::Operator(subject) => {
                (subject, self.operator(subject).filter(|operator| !operator.takes_value())?)
            }
            DraftStep::Value(subject, operator) => (subject, *operator),
        };
        Some(FilterRule::typed(subject.clone(), operator, &self.chosen(), site))
    }

    /// What a size or a duration has been turned into, such as `30d is 720 hours`.
    pub fn conversion(&self) -> Option<String> {
        let DraftStep::Value(subject, operator) = &self.step else { return None };
        if matches!(operator, Operator::Contains | Operator::Matches) {
            return None;
        }
        let chosen = self.chosen();
        let typed = FilterRule::list_items(&chosen).pop()?.trim();
        let unit = subject.unit()?;
        Some(format!("{typed} is {} {}", unit.count(typed)?, unit.name))
    }

    fn operator(&self, subject: &RuleSubject) -> Option<Operator> {
        let chosen = self.chosen();
        subject.operators().iter().copied().find(|operator| operator.to_string() == chosen)
    }

    /// Goes on a step. Gives the rule once it is whole.
    pub fn advance(&mut self, site: &SiteConventions) -> Option<FilterRule> {
        let next = match (self.rule(site), &self.step) {
            (Some(Ok(rule)), _) => return Some(rule),
            (Some(Err(error)), _) => Err(error),
            (None, DraftStep::Operator(subject)) => match self.operator(subject) {
                Some(operator) => Ok(DraftStep::Value(subject.clone(), operator)),
                None => {
                    Err(SyntaxError::new(0..0, "this field has no such operator").instead("Choose one from the list."))
                }
            },
            (None, _) => RuleSubject::parse(&self.chosen()).map(DraftStep::Operator),
        };
        match next {
            Ok(step) => *self = Self::at(step, ""),
            Err(error) => self.error = Some(error),
        }
        None
    }

    pub fn retreat(&mut self) {
        *self = match &self.step {
            DraftStep::Subject => return,
            DraftStep::Operator(subject) => Self::at(DraftStep::Subject, &subject.to_string()),
            DraftStep::Value(subject, _) => Self::at(DraftStep::Operator(subject.clone()), ""),
        };
    }

    /// Puts the selected or first choice in the field, where more can follow it. Otherwise the caller should go on.
    pub fn complete(&mut self, completions: &CompletionCache) -> bool {
        let Some(choice) = self.menu.selected_or_first() else { return false };
        let text = match &self.step {
            DraftStep::Subject if completions.paths.kind_of(&choice.text) == Some("map") => format!("{}.", choice.text),
            DraftStep::Value(_, Operator::OneOf) => format!("{} {}, ", self.split().0, choice.text),
            DraftStep::Value(..) if self.menu.selected().is_none() => choice.text.clone(),
            _ => return false,
        };
        self.field.set(text.trim_start());
        self.menu = Menu::default();
        true
    }

    /// Fills the menu, and asks the source for what it lacks. Values are counted within `scope`.
    pub fn suggest<S: HasCompletions>(
        &mut self,
        scope: Scope,
        site: &SiteConventions,
        completions: &mut CompletionCache,
        cx: &mut Cx<S>,
    ) {
        completions.ask_for_paths(if matches!(self.step, DraftStep::Subject) { self.field.value() } else { "" }, cx);
        if let DraftStep::Operator(subject) | DraftStep::Value(subject, _) = &self.step {
            let subject = subject.clone();
            let naming = site.naming.clone();
            completions.ask_for_values(&subject.to_string(), cx, |context| async move {
                suggest::subject_values(&*context.source, &scope, &subject, &naming).await
            });
        }
        let typed = self.split().1;
        self.menu.refill(match &self.step {
            DraftStep::Subject => subjects(typed, completions),
            DraftStep::Operator(subject) => operators(subject, typed),
            DraftStep::Value(subject, operator) => self.values(subject, *operator, completions),
        });
    }

    fn values(&self, subject: &RuleSubject, operator: Operator, completions: &CompletionCache) -> Menu {
        let (finished, typed) = self.split();
        if subject.is_time() {
            let times = ["1h ago", "2h ago", "24h ago", "7d ago"].map(|time| Choice::new(time, ""));
            return Menu::new(best_choices(times, typed), typed.is_empty());
        }
        let spell = |value: &Literal| subject.spell(operator, value);
        let mut choices = completions.value_choices(&subject.to_string(), typed, "node", spell);
        let listed = FilterRule::list_items(finished);
        choices.retain(|choice| !listed.iter().any(|item| item.trim() == choice.text));
        if !matches!(operator, Operator::Is | Operator::IsNot | Operator::OneOf) || typed.is_empty() {
            return Menu::new(choices, typed.is_empty() && finished.is_empty() && operator != Operator::Contains);
        }
        // 1 must not turn into 10, but may turn into "1".
        let is_only_a_start = |first: &Choice| typed.parse::<f64>().is_ok() && first.text.trim_matches('"') != typed;
        match choices.iter().position(|choice| choice.text == typed) {
            Some(exact) => choices[..=exact].rotate_right(1),
            None if choices.first().is_some_and(is_only_a_start) => choices.insert(0, Choice::new(typed, AS_TYPED)),
            None if choices.first().is_some_and(|first| first.text == format!("\"{typed}\"")) && !is_typed(typed) => {}
            None => choices.push(Choice::new(typed, AS_TYPED)),
        }
        Menu::new(choices, true)
    }
}

/// Whether the text is a number or a boolean unless it is quoted.
fn is_typed(text: &str) -> bool {
    text.parse::<f64>().is_ok() || text.parse::<bool>().is_ok()
}

fn subjects(typed: &str, completions: &CompletionCache) -> Menu {
    let built_in = RuleSubject::built_in().into_iter().map(|(subject, about)| Choice::new(subject.to_string(), about));
    let mut choices = best_choices(built_in, typed);
    choices.extend(completions.path_choices(typed));
    if let Ok(subject) = RuleSubject::parse(typed).map(|subject| subject.to_string()) {
        match choices.iter().position(|choice| choice.text == subject) {
            Some(exact) => choices[..=exact].rotate_right(1),
            None => choices.push(Choice::new(subject, AS_TYPED)),
        }
    }
    Menu::new(choices, true)
}

fn operators(subject: &RuleSubject, typed: &str) -> Menu {
    let choice = |operator: &Operator| Choice::new(operator.to_string(), operator.about(subject));
    let is_spelled = |operator: &&Operator| match operator.op() {
        Some(op) => !typed.is_empty() && op.to_string().starts_with(typed),
        None => typed == "in" && **operator == Operator::OneOf,
    };
    let spelled: Vec<Choice> = subject.operators().iter().filter(is_spelled).map(choice).collect();
    let by_name = || best_choices(subject.operators().iter().map(choice), typed);
    Menu::new(if spelled.is_empty() { by_name() } else { spelled }, true)
}
