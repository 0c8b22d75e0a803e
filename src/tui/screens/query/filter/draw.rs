//! From the top: the rows, the choices, and the PQL with its count.

use ratatui::layout::Rect;

use super::draft::{DraftStep, FilterDraft};
use super::{Edit, Entry, FilterDialog};
use crate::pql::Literal;
use crate::pql::builder::{BuilderRow, BuilderTest, FilterRule, Operator, RuleSubject};
use crate::text;
use crate::tui::screens::query::editor::coloured;
use crate::tui::{Canvas, Rich, Tone, take_last_rows, take_rows};

/// The cells that the pointer, the joining word and the bracket take.
const LEAD: u16 = 8;

/// More of a query than this would not fit in its pane.
const SHOWN_PQL: usize = 600;

impl FilterDialog {
    pub(super) fn draw_all(&mut self, mut area: Rect, canvas: &mut Canvas) {
        let pql_height = if area.height > 14 { 5 } else { 2 };
        self.draw_result(take_last_rows(&mut area, pql_height), canvas);
        let rows_height = self.wanted_height(area.width).clamp(1, (area.height / 2).max(1));
        self.draw_rows(take_rows(&mut area, rows_height), canvas);
        let (heading, menu) = match self.edit.as_ref().map(|edit| &edit.entry) {
            Some(Entry::Rule(draft)) => (heading(&draft.step), Some(&draft.menu)),
            Some(Entry::Raw(editor)) => ("raw PQL", Some(&editor.menu)),
            None => ("nodes", None),
        };
        let area = canvas.rule(area, &Rich::new(heading, Tone::Dim));
        let area = canvas.lines(area, self.remark(canvas).as_slice());
        match menu {
            Some(menu) => menu.draw(area, canvas),
            None => self.draw_sample(area, canvas),
        }
    }

    fn draw_sample(&self, area: Rect, canvas: &mut Canvas) {
        let names = self.sample.as_deref().unwrap_or_default();
        let cell =
            names.iter().map(|name| text::width(name) + 2).max().unwrap_or(1).min(area.width.into()).max(1) as u16;
        let column = |at: u16| Rect { x: area.x + at * cell, width: cell, ..area }.rows();
        let places: Vec<Rect> = (0..area.width / cell).flat_map(column).take(names.len()).collect();
        let has_more = matches!(self.matches, Some(Ok(count)) if count > places.len());
        for (at, (place, name)) in places.iter().zip(names).enumerate() {
            let name = if has_more && at + 1 == places.len() { "…" } else { name };
            canvas.text(*place, &format!("  {name}"), Tone::Dim);
        }
    }

    fn wanted_height(&self, width: u16) -> u16 {
        let (replaced, typed) = match &self.edit {
            Some(Edit { replaces, entry: Entry::Raw(editor), .. }) => {
                (replaces.len(), editor.height(width.saturating_sub(LEAD)))
            }
            Some(Edit { replaces, .. }) => (replaces.len(), 1),
            None => (0, 0),
        };
        u16::try_from(self.builder.rows.len() - replaced).unwrap_or(u16::MAX).saturating_add(typed)
    }

    fn draw_rows(&mut self, mut area: Rect, canvas: &mut Canvas) {
        let rows = &self.builder.rows;
        let focus = self.edit.as_ref().map_or(self.cursor..self.cursor, |edit| edit.replaces.clone());
        let typed_height = (self.wanted_height(area.width) as usize + focus.len()).saturating_sub(rows.len());
        let first = (focus.start + typed_height.max(1)).saturating_sub(area.height.into()).min(focus.start);
        self.drawn = (area, first);
        for at in first..focus.start {
            self.draw_row(at, take_rows(&mut area, 1), canvas);
        }
        match &self.edit {
            Some(edit) => self.draw_edit(edit, take_rows(&mut area, typed_height as u16), canvas),
            None if rows.is_empty() => _ = canvas.text(area, "  No filter: every node.", Tone::Dim),
            None => {}
        }
        for at in (focus.end..rows.len()).take(area.height.into()) {
            self.draw_row(at, take_rows(&mut area, 1), canvas);
        }
    }

    /// The pointer, the joining word and an opening bracket.
    fn lead(&self, at: usize, is_current: bool) -> Rich {
        let is_alternative = |at: usize| self.builder.rows.get(at).is_some_and(|row| row.is_alternative);
        let join = match at {
            0 => "    ",
            _ if is_alternative(at) => " or ",
            _ => "and ",
        };
        let bracket = if !is_alternative(at) && is_alternative(at + 1) { "( " } else { "  " };
        Rich::new(if is_current { "▶ " } else { "  " }, Tone::Accent).and(join, Tone::Keyword).and(bracket, Tone::Dim)
    }

    fn draw_row(&self, at: usize, area: Rect, canvas: &mut Canvas) {
        let rows = &self.builder.rows;
        let is_current = self.edit.is_none() && at == self.cursor;
        let test = match &rows[at].test {
            BuilderTest::Rule(rule) => {
                let head = subject(&rule.subject).and(format!("{} ", rule.operator), Tone::Keyword);
                head.then(Rich::join(rule.values.iter().map(|value| spelled(rule, value)), ", "))
            }
            BuilderTest::Raw(scope) => coloured(&text::fit(&scope.to_string(), area.width.into())),
        };
        let ends_group = rows[at].is_alternative && !rows.get(at + 1).is_some_and(|next| next.is_alternative);
        let line = self.lead(at, is_current).then(negation(&rows[at])).then(test);
        let rest = canvas.line(area, &line.and(if ends_group { " )" } else { "" }, Tone::Dim));
        if matches!(rows[at].test, BuilderTest::Raw(_)) && rest.width > 5 {
            canvas.line_right(rest, &Rich::new("raw", Tone::Dim));
        }
        if is_current {
            canvas.tint(area, Tone::Selected);
        }
    }

    fn draw_edit(&self, edit: &Edit, area: Rect, canvas: &mut Canvas) {
        let lead = match &self.builder.rows[edit.replaces.clone()] {
            [] => self.lead(edit.replaces.start, true),
            [row] if !edit.is_whole => self.lead(edit.replaces.start, true).then(negation(row)),
            _ => Rich::new("▶       ", Tone::Accent),
        };
        let rest = canvas.line(area, &lead);
        match &edit.entry {
            Entry::Raw(editor) => _ = editor.draw(Rect { height: area.height, ..rest }, true, canvas),
            Entry::Rule(draft) => {
                let settled = match &draft.step {
                    DraftStep::Subject => Rich::default(),
                    DraftStep::Operator(chosen) => subject(chosen),
                    DraftStep::Value(chosen, operator) => subject(chosen).and(format!("{operator} "), Tone::Keyword),
                };
                draft.field.draw(canvas.line(rest, &settled), true, canvas);
            }
        }
    }

    /// What most needs saying above the choices.
    fn remark(&self, canvas: &Canvas) -> Option<Rich> {
        let own = match self.edit.as_ref().map(|edit| &edit.entry) {
            Some(Entry::Raw(editor)) => editor.remark(),
            Some(Entry::Rule(draft)) => self.draft_remark(draft, canvas),
            None => match self.builder.rows.get(self.cursor).map(|row| &row.test) {
                Some(BuilderTest::Rule(rule)) => self.warning(rule),
                _ => None,
            },
        };
        let failure = self.completions.failure.as_ref().filter(|_| self.edit.is_some());
        let failure = failure
            .map(|problem| Rich::new(format!("⚠ no choices: {}", text::fit(&problem.cause, 120)), Tone::Warning));
        own.or(failure)
    }

    fn draft_remark(&self, draft: &FilterDraft, canvas: &Canvas) -> Option<Rich> {
        if let Some(error) = &draft.error {
            let advice = format!(". {}", error.advice.as_deref().unwrap_or_default());
            return Some(Rich::new(format!("✗ {}", error.message), Tone::Error).and(advice, Tone::Text));
        }
        if let Some(conversion) = draft.conversion() {
            return Some(Rich::new(conversion, Tone::Accent));
        }
        if matches!(draft.step, DraftStep::Value(..)) && self.completions.is_waiting() {
            return Some(Rich::new(format!("{} fetching values", canvas.spinner()), Tone::Dim));
        }
        if matches!(draft.step, DraftStep::Subject) && self.completions.awaits_paths {
            return Some(Rich::new(format!("{} fetching fact paths", canvas.spinner()), Tone::Dim));
        }
        self.warning(&draft.rule(&self.site)?.ok()?)
    }

    fn warning(&self, rule: &FilterRule) -> Option<Rich> {
        let warning = rule.version_warning(&self.site).or_else(|| self.type_warning(rule))?;
        Some(Rich::new(format!("⚠ {warning}"), Tone::Warning))
    }

    /// PuppetDB compares `8` with `"8"` without complaint, and never as meant.
    fn type_warning(&self, rule: &FilterRule) -> Option<String> {
        let is_about_type = !matches!(rule.operator, Operator::Contains | Operator::Matches);
        let name = rule.subject.to_string();
        let usual = self.completions.values(&name).next().filter(|_| is_about_type)?;
        let is_seen =
            |value: &Literal| self.completions.values(&name).any(|known| type_name(known) == type_name(value));
        Some(match rule.values.iter().find(|value| !is_seen(value)) {
            Some(odd) => {
                format!("{odd} is a {}, but this holds {}s such as {usual}.", type_name(odd), type_name(usual))
            }
            None if rule.operator.is_ordering() && rule.values.first()?.as_str().is_some() => {
                "Strings compare as text, so \"10\" is below \"9\".".into()
            }
            None => return None,
        })
    }

    fn draw_result(&self, area: Rect, canvas: &mut Canvas) {
        let of_total = self.total.map_or(String::new(), |total| format!(" of {}", text::thousands(total)));
        let count = match &self.matches {
            Some(Ok(count)) => {
                Rich::new(text::thousands(*count), if *count == 0 { Tone::Warning } else { Tone::Title })
                    .and(format!("{of_total} nodes match"), Tone::Text)
            }
            Some(Err(_)) => Rich::new("✗ not counted", Tone::Error),
            None => Rich::new(format!("{} counting", canvas.spinner()), Tone::Dim),
        };
        let area = canvas.rule(area, &count);
        match (&self.matches, &self.preview) {
            (Some(Err(problem)), _) => _ = canvas.problem(area, problem),
            (_, Some((_, pql))) => {
                let mut lines = coloured(&text::fit(pql, SHOWN_PQL)).wrap(usize::from(area.width).saturating_sub(1));
                if lines.len() > area.height.into() {
                    lines.truncate(area.height.into());
                    if let Some(last) = lines.last_mut() {
                        last.0.push(("…".into(), Tone::Dim));
                    }
                }
                canvas.lines(area, &lines);
            }
            _ => {}
        }
    }
}

fn heading(step: &DraftStep) -> &'static str {
    match step {
        DraftStep::Subject => "field",
        DraftStep::Operator(_) => "operator",
        DraftStep::Value(..) => "value",
    }
}

fn negation(row: &BuilderRow) -> Rich {
    Rich::new(if row.is_negated { "not " } else { "" }, Tone::Warning)
}

fn subject(subject: &RuleSubject) -> Rich {
    Rich::new(format!("{subject} "), Tone::Field)
}

fn spelled(rule: &FilterRule, value: &Literal) -> Rich {
    Rich::new(
        rule.subject.spell(rule.operator, value),
        if value.as_str().is_some() { Tone::String } else { Tone::Number },
    )
}

fn type_name(value: &Literal) -> &'static str {
    match value {
        Literal::String(_) => "string",
        Literal::Integer(_) | Literal::Real(_) => "number",
        Literal::Bool(_) => "boolean",
        Literal::List(_) => "list",
    }
}
