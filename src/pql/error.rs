//! What is wrong with a piece of PQL, where, and what to write instead.

use std::fmt;

use super::Span;
use crate::problem::Problem;
use crate::text::{safe_line, width};

/// How many characters of the line an excerpt shows on each side of the fault.
const EXCERPT_REACH: usize = 50;

#[derive(Clone, Debug, PartialEq)]
pub struct SyntaxError {
    pub message: String,
    /// What to write instead, as a sentence.
    pub advice: Option<String>,
    pub span: Span,
    /// More typing could mend it.
    pub unfinished: bool,
    excerpt: Option<Box<Excerpt>>,
}

#[derive(Clone, Debug, PartialEq)]
struct Excerpt {
    place: String,
    picture: String,
}

impl SyntaxError {
    pub fn new(span: impl Into<Span>, message: impl Into<String>) -> Self {
        Self { message: message.into(), advice: None, span: span.into(), unfinished: false, excerpt: None }
    }

    #[must_use]
    pub fn advise(mut self, advice: impl Into<Option<String>>) -> Self {
        self.advice = advice.into();
        self
    }

    #[must_use]
    pub fn instead(self, advice: &str) -> Self {
        self.advise(advice.to_owned())
    }

    /// Keeps the place in the text that the span refers to, so that the error can show it.
    #[must_use]
    pub fn in_text(mut self, text: &str) -> Self {
        let Some((before, after)) = text.split_at_checked(self.span.start) else { return self };
        let lead = before.rsplit('\n').next().unwrap_or_default();
        let column = lead.chars().count();
        let place = match before.matches('\n').count() {
            0 => format!("column {}", column + 1),
            lines => format!("line {}, column {}", lines + 1, column + 1),
        };
        let cut = if column > EXCERPT_REACH { "..." } else { "" };
        let lead: String = cut.chars().chain(lead.chars().skip(column.saturating_sub(EXCERPT_REACH))).collect();
        let rest: String = after.lines().next().unwrap_or_default().chars().take(EXCERPT_REACH).collect();
        let marked = width(&safe_line(rest.get(..self.span.range().len()).unwrap_or(&rest))).max(1);
        let lead = safe_line(&lead);
        let rest = safe_line(&rest);
        let picture = format!("  {lead}{rest}\n  {}{}", " ".repeat(width(&lead)), "^".repeat(marked));
        self.excerpt = Some(Box::new(Excerpt { place, picture }));
        self
    }
}

impl fmt::Display for SyntaxError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.excerpt {
            Some(excerpt) => write!(f, "bad PQL at {}: {}\n{}", excerpt.place, self.message, excerpt.picture),
            None => write!(f, "bad PQL: {}", self.message),
        }
    }
}

impl std::error::Error for SyntaxError {}

impl From<SyntaxError> for Problem {
    fn from(error: SyntaxError) -> Self {
        Problem::usage(&error).next(error.advice.as_deref().unwrap_or("Correct the query and try again."))
    }
}

/// Suggests the closest of `known`, or else lists them.
pub(super) fn did_you_mean<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: Vec<&str> = known.into_iter().collect();
    let typed: String = typed.chars().take(64).collect::<String>().to_lowercase();
    let likeness = known.iter().map(|word| (strsim::normalized_damerau_levenshtein(&typed, word), word));
    match likeness.filter(|(likeness, _)| *likeness >= 0.55).max_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((_, close)) => format!("Did you mean `{close}`?"),
        None => format!("Use one of: {}.", known.join(", ")),
    }
}
