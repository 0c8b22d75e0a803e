//! Keys while a row is typed. Someone who simply types PQL gets the raw editor without asking.

use crossterm::event::KeyCode;

use super::draft::{DraftStep, FilterDraft};
use super::{Edit, Entry, FilterDialog};
use crate::pql::builder::{Operator, RuleSubject};
use crate::pql::{Entity, Quantity};
use crate::tui::screens::query::menu::Menu;
use crate::tui::{Action, Cx, Input};

/// What the text in the place of a field's name has turned out to be.
enum Drift {
    Pql(String),
    /// `role=`, as on the command line.
    Equals(RuleSubject),
}

fn drift(typed: &str) -> Option<Drift> {
    let is_unquoted = |(at, _): &(usize, &str)| typed[..*at].matches('"').count().is_multiple_of(2);
    let first_mark = typed.match_indices(['=', '!', '~', '<', '>', '(', '{']).find(is_unquoted).map(|(at, _)| at);
    let columns = typed.find('[').filter(|at| *at == 0 || typed[..*at].trim().parse::<Entity>().is_ok());
    let end = [first_mark, columns, typed.find(" in "), typed.find(" is ")].into_iter().flatten().min()?;
    let name = typed[..end].trim();
    let rest = &typed[end..];
    let Some(subject) = RuleSubject::parse(name).ok().filter(|_| !rest.starts_with(['(', '{', '['])) else {
        return Some(Drift::Pql(typed.into()));
    };
    let is_field = [Entity::Nodes, Entity::Inventory].iter().any(|entity| entity.field(name).is_some());
    let is_pql = is_field || name.starts_with("facts.") || name.starts_with("trusted.") || name == "status";
    Some(match subject {
        RuleSubject::Status if typed == "status=" || rest == " is " => Drift::Equals(subject),
        _ if is_pql => Drift::Pql(typed.into()),
        _ if rest == "=" || rest == " is " => Drift::Equals(subject),
        _ => Drift::Pql(format!("facts.{}", typed.trim_start())),
    })
}

/// The row for text such as `facts.memory.system.total_bytes > 400GB`, which is not PQL but which a row can read.
fn row_with_amount(typed: &str) -> Option<FilterDraft> {
    let (name, rest) = typed.split_at(typed.find(['<', '>'])?);
    let amount = rest.trim_start_matches(['<', '>', '=']);
    if Quantity::readings(amount).is_empty() || name.trim().contains(' ') {
        return None;
    }
    let subject = RuleSubject::parse(name).ok().filter(|subject| subject.unit().is_some())?;
    let sign = &rest[..rest.len() - amount.len()];
    let operator = *subject.operators().iter().find(|operator| operator.to_string() == sign)?;
    Some(FilterDraft::at(DraftStep::Value(subject, operator), amount.trim_start()))
}

impl FilterDialog {
    pub(super) fn take_input(&mut self, input: &Input, cx: &mut Cx<Self>) -> bool {
        if self.edit.is_none() && matches!(input, Input::Paste(_)) {
            self.add_row();
        }
        let draft = match (self.edit.as_mut().map(|edit| &mut edit.entry), input) {
            (Some(Entry::Raw(editor)), _) => {
                let is_used = editor.input(input, &mut self.completions, cx);
                self.go_on_as_row();
                return is_used;
            }
            (Some(Entry::Rule(draft)), _) => draft,
            (None, Input::Click(position)) if self.drawn.0.contains(*position) => {
                let clicked = self.drawn.1 + usize::from(position.y - self.drawn.0.y);
                self.cursor = clicked.min(self.builder.rows.len().saturating_sub(1));
                return true;
            }
            (None, _) => return false,
        };
        if matches!(input, Input::Key(key) if key.code == KeyCode::Backspace) && draft.field.value().is_empty() {
            draft.retreat();
            return true;
        }
        if !draft.field.input(input) {
            return false;
        }
        draft.menu = Menu::default();
        draft.error = None;
        match drift(draft.field.value()).filter(|_| matches!(draft.step, DraftStep::Subject)) {
            Some(Drift::Equals(subject)) => **draft = FilterDraft::at(DraftStep::Value(subject, Operator::Is), ""),
            Some(Drift::Pql(text)) => self.go_on_as_text(&text, cx),
            None => {}
        }
        true
    }

    fn go_on_as_text(&mut self, text: &str, cx: &mut Cx<Self>) {
        let entry = self.raw_entry(text);
        let Some(edit) = &mut self.edit else { return };
        edit.entry = entry;
        if let Entry::Raw(editor) = &mut edit.entry {
            editor.resume(&mut self.completions, cx);
        }
        self.go_on_as_row();
    }

    /// Leaves the raw editor if its text ends in a size or a duration.
    fn go_on_as_row(&mut self) {
        if let Some(edit) = &mut self.edit
            && let Entry::Raw(editor) = &edit.entry
            && let Some(draft) = row_with_amount(editor.text())
        {
            edit.entry = Entry::Rule(Box::new(draft));
        }
    }

    fn cancel_edit(&mut self, cx: &mut Cx<Self>) {
        self.edit = None;
        if self.builder.rows.is_empty() && self.original.1.rows.is_empty() {
            cx.close();
        }
    }

    pub(super) fn act_on_draft(&mut self, action: Action, cx: &mut Cx<Self>) {
        let Some(Edit { entry: Entry::Rule(draft), .. }) = &mut self.edit else { return };
        match action {
            Action::Back => self.cancel_edit(cx),
            Action::PreviousPane => draft.retreat(),
            Action::Submit if draft.is_untouched() => self.apply(cx),
            Action::Complete if draft.complete(&self.completions) => {}
            Action::Open | Action::Complete | Action::Submit => {
                if draft.advance(&self.site).is_some() && self.accept() && action == Action::Submit {
                    self.apply(cx);
                }
            }
            Action::RawPql => {
                if !self.accept() {
                    self.edit = None;
                }
                self.edit_all_as_text();
            }
            _ => _ = draft.menu.act(action),
        }
    }

    pub(super) fn act_on_text(&mut self, action: Action, cx: &mut Cx<Self>) {
        let Some(Edit { entry: Entry::Raw(editor), .. }) = &mut self.edit else { return };
        match action {
            _ if editor.act(action, &mut self.completions, cx) => {}
            Action::Back => self.cancel_edit(cx),
            Action::Open | Action::Submit | Action::RawPql => {
                let is_accepted = editor.submit().is_some() && self.accept();
                if is_accepted && action != Action::RawPql {
                    self.apply(cx);
                }
            }
            _ => {}
        }
    }
}
