//! Names with wildcards, as regular expressions that PuppetDB takes. Letter case never matters.

use crate::pql::{Entity, Expr, Op, Scope, escape_pattern};
use crate::problem::Result;

/// Passes the rows whose `field` has `text` in it, where `*` stands for anything.
pub(super) fn contains(field: &'static str, text: &str) -> Expr {
    Expr::compare(field, Op::Matches, pattern(text))
}

/// As [`contains`], for the whole of the field.
pub(super) fn matches_whole(field: &'static str, text: &str) -> Expr {
    Expr::compare(field, Op::Matches, format!("^{}$", pattern(text)))
}

/// The nodes with this certname, or with it before their first dot. `*` and `?` are wildcards.
pub fn nodes_named(name: &str) -> Result<Scope> {
    let name = name.trim();
    let with_wildcard = |any: &str| -> String {
        let piece = |character| match character {
            '*' => format!("{any}*"),
            '?' => any.to_owned(),
            _ => in_either_case(character),
        };
        name.chars().map(piece).collect()
    };
    let mut pattern = format!("^{}$", with_wildcard("."));
    if !name.contains('.') {
        pattern += &format!("|^{}[.]", with_wildcard("[^.]"));
    }
    // A subquery tries the pattern once for each node, and not for each of its reports or resources.
    let test = Expr::certname_in(Entity::Nodes, Expr::compare("certname", Op::Matches, pattern));
    Ok(Scope::of(test, None)?.labelled(format!("node {name}")))
}

fn pattern(text: &str) -> String {
    text.chars().map(|character| if character == '*' { ".*".into() } else { in_either_case(character) }).collect()
}

fn in_either_case(character: char) -> String {
    if character.is_ascii_alphabetic() {
        format!("[{}{}]", character.to_ascii_lowercase(), character.to_ascii_uppercase())
    } else {
        escape_pattern(&character.to_string())
    }
}
