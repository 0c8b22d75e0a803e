//! One quick test that rules out nearly all text, so that the search for secrets costs little.

use regex::RegexSet;
use regex::bytes::Regex;
use regex_syntax::ParserBuilder;
use regex_syntax::hir::{Hir, HirKind};

use super::{forms, user_data};

/// It matches wherever a secret or a secret's name may be, and in some harmless places too.
pub struct Hint(Option<Regex>);

impl Hint {
    pub fn new(names: &RegexSet) -> Self {
        // JSON's escapes could hide anything. Only keys depend on the commonest, the line end, and those have their words.
        let escapes = r"\\[^n]|PRIVATE KEY|Private-Lines";
        let others = format!(r"{escapes}|://\S*@|(?i:{})|{}", user_data::NAMES.join("|"), forms::pattern());
        let own = ParserBuilder::new().unicode(false).utf8(false).build().parse(&others).ok();
        let named =
            names.patterns().iter().map(|name| ParserBuilder::new().case_insensitive(true).build().parse(name).ok());
        let all: Option<Vec<Hir>> = named.chain([own]).map(|pattern| pattern.map(|hir| unanchored(&hir))).collect();
        // Patterns that are too large to join rule out nothing.
        Self(all.and_then(|all| Regex::new(&Hir::alternation(all).to_string()).ok()))
    }

    /// Where the first hint from `start` on ends.
    pub fn end_from(&self, text: &str, start: usize) -> Option<usize> {
        match &self.0 {
            Some(hint) => hint.shortest_match_at(text.as_bytes(), start),
            None => Some(start),
        }
    }
}

/// A pattern for a whole name must match that name inside a text.
fn unanchored(pattern: &Hir) -> Hir {
    match pattern.kind() {
        HirKind::Look(_) => Hir::empty(),
        HirKind::Capture(group) => unanchored(&group.sub),
        HirKind::Repetition(repeated) => Hir::repetition(repeated.with(unanchored(&repeated.sub))),
        HirKind::Concat(parts) => Hir::concat(parts.iter().map(unanchored).collect()),
        HirKind::Alternation(parts) => Hir::alternation(parts.iter().map(unanchored).collect()),
        HirKind::Empty | HirKind::Literal(_) | HirKind::Class(_) => pattern.clone(),
    }
}
