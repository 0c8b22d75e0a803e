//! The includes and assignments in a run of Puppet code.

use std::sync::Arc;

use super::lexer::ManifestToken;
use super::{Cursor, Expression, Statement, StatementKind, StringPart};
use crate::classify::FileLocation;
use crate::classify::hiera::key::KeySegment;

pub struct Body<'a> {
    file: &'a Arc<str>,
    is_class: bool,
    /// Of brackets of any kind.
    pub depth: usize,
    pub statements: Vec<Statement>,
}

impl<'a> Body<'a> {
    pub fn new(file: &'a Arc<str>, is_class: bool) -> Self {
        Self { file, is_class, depth: 0, statements: Vec::new() }
    }

    pub fn read(mut self, mut cursor: Cursor) -> Vec<Statement> {
        while cursor.peek().is_some() {
            self.step(&mut cursor);
        }
        self.statements
    }

    /// Moves on by a statement that matters, or else by one token.
    pub fn step(&mut self, cursor: &mut Cursor) {
        let line = cursor.line();
        match (cursor.peek(), cursor.peek_at(1)) {
            (Some(ManifestToken::Word(word)), Some(next)) if is_include(word) && starts_arguments(next) => {
                cursor.advance();
                self.include_list(cursor);
            }
            (Some(ManifestToken::Word("class")), Some(ManifestToken::Mark("{"))) => {
                cursor.advance();
                self.include_list(&mut cursor.group());
            }
            (Some(ManifestToken::Variable(name)), Some(ManifestToken::Mark("="))) => {
                cursor.at += 2;
                // Looks ahead only: the right-hand side may hold blocks with includes in them.
                self.push(line, StatementKind::Assign(name.into(), cursor.clone().expression()));
            }
            (Some(ManifestToken::Word("hiera_include")), Some(ManifestToken::Mark("("))) => {
                self.include(line, cursor.operand())
            }
            (Some(ManifestToken::Mark(".")), Some(ManifestToken::Word(word))) if is_include(word) => {
                cursor.at += 2;
                self.include(line, Expression::Other);
            }
            (Some(ManifestToken::Word("lookup" | "hiera" | "hiera_array") | ManifestToken::Variable(_)), _) => {
                let mut ahead = cursor.clone();
                let receiver = ahead.operand();
                if ahead.take(".") && takes_including_call(&mut ahead) {
                    *cursor = ahead;
                    self.include(line, receiver);
                } else {
                    cursor.advance();
                }
            }
            _ => match cursor.advance() {
                Some(ManifestToken::Mark("{" | "(" | "[")) => self.depth += 1,
                Some(ManifestToken::Mark("}" | ")" | "]")) => self.depth = self.depth.saturating_sub(1),
                _ => {}
            },
        }
    }

    /// `a, b`, in any round or square brackets.
    fn include_list(&mut self, cursor: &mut Cursor) {
        let mut open = 0;
        loop {
            while cursor.take("(") || cursor.take("[") {
                open += 1;
            }
            if !matches!(cursor.peek(), Some(ManifestToken::Mark("]" | ")"))) {
                self.include(cursor.line(), cursor.expression());
            }
            while open > 0 && (cursor.take(")") || cursor.take("]")) {
                open -= 1;
            }
            if !cursor.take(",") {
                self.depth += open;
                return;
            }
        }
    }

    fn include(&mut self, line: usize, what: Expression) {
        let what = match &what {
            Expression::Text(parts) if let [StringPart::Variable(path)] = parts.as_slice() => {
                self.lookup_in(path).unwrap_or(what)
            }
            _ => what,
        };
        // A class's own variables may come from its parameters.
        let is_local = |part: &StringPart| match part {
            StringPart::Variable(path) => !matches!(&path[0], KeySegment::Name(name) if is_global(name)),
            StringPart::Text(_) => false,
        };
        let what = match what {
            Expression::Text(parts) | Expression::Lookup { key: parts, .. }
                if self.is_class && parts.iter().any(is_local) =>
            {
                Expression::Other
            }
            other => other,
        };
        self.push(line, StatementKind::Include(what));
    }

    /// The lookup that a variable holds, so that its classes keep their own files and lines.
    fn lookup_in(&self, variable: &[KeySegment]) -> Option<Expression> {
        let [KeySegment::Name(variable)] = variable else { return None };
        let mut recent = self.statements.iter().rev().filter(|statement| !statement.is_conditional).take(100);
        recent.find_map(|statement| match &statement.action {
            StatementKind::Assign(name, lookup @ Expression::Lookup { .. }) if name == variable => Some(lookup.clone()),
            _ => None,
        })
    }

    pub fn push(&mut self, line: usize, action: StatementKind) {
        let place = FileLocation { file: self.file.clone(), line };
        self.statements.push(Statement { place, is_conditional: self.depth > 0, action });
    }
}

fn is_include(word: &str) -> bool {
    ["include", "contain", "require"].contains(&word)
}

/// Moves past `include`, or `each |$class| { include $class }`, which does the same.
fn takes_including_call(cursor: &mut Cursor) -> bool {
    match cursor.advance() {
        Some(ManifestToken::Word("each")) if cursor.take("|") => {}
        call => return matches!(call, Some(ManifestToken::Word(word)) if is_include(word)),
    }
    if matches!(cursor.peek(), Some(ManifestToken::Word(_))) {
        cursor.advance();
        if cursor.peek() == Some(ManifestToken::Mark("[")) {
            cursor.group();
        }
    }
    let Some(item @ ManifestToken::Variable(_)) = cursor.advance() else { return false };
    if !cursor.take("|") || cursor.peek() != Some(ManifestToken::Mark("{")) {
        return false;
    }
    let mut block = cursor.group();
    let code = std::iter::from_fn(|| block.advance()).filter(|token| !matches!(token, ManifestToken::Mark("(" | ")")));
    matches!(code.take(3).collect::<Vec<_>>()[..], [ManifestToken::Word(word), only] if is_include(word) && only == item)
}

fn is_global(variable: &str) -> bool {
    variable.starts_with("::") || variable == "facts" || variable == "trusted"
}

/// Tells `require foo` from `require => Foo[bar]`.
fn starts_arguments(token: ManifestToken) -> bool {
    !matches!(token, ManifestToken::Mark(mark) if mark != "(" && mark != "[")
}
