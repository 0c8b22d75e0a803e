//! What may be typed at a place in an unfinished query.

use std::ops::Range;

use strum::VariantArray;

use super::lexer::{Token, TokenKind, tokens};
use super::parser::{is_query, parse_literal};
use super::schema::{FieldInfo, FieldType};
use super::scope::STATUS;
use super::{Entity, Expr, Field, Function, Op, parse_filter, quote};
use crate::model::Status;

#[derive(Clone, Debug, PartialEq)]
pub struct Completion {
    /// The bytes that a choice replaces.
    pub replace: Range<usize>,
    /// The part of them before the cursor.
    pub typed: String,
    /// The choices that the language knows, not yet filtered by `typed`.
    pub words: Vec<Word>,
    /// The choices that only the source knows.
    pub lookup: Option<Lookup>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Word {
    pub text: String,
    pub about: String,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Lookup {
    FactPaths,
    /// `within` is the `name` or `type` that the same filter has settled on.
    Values {
        entity: Entity,
        field: Field,
        within: Option<Box<Expr>>,
    },
}

/// For a whole query. `cursor` is a byte offset.
pub fn complete(text: &str, cursor: usize) -> Completion {
    Walk::default().complete(text, cursor)
}

/// For the text of a scope: a node filter or a whole query.
pub fn complete_scope(text: &str, cursor: usize) -> Completion {
    let open = if is_query(text) { Vec::new() } else { vec![Open::Filter { entity: None, within: None }] };
    Walk { open, ..Walk::default() }.complete(text, cursor)
}

/// A bracket that is not yet closed.
enum Open<'a> {
    Columns(Entity),
    /// No entity means a node filter.
    Filter {
        entity: Option<Entity>,
        within: Option<Box<Expr>>,
    },
    /// After `order by` or `group by`.
    Keys(Option<Entity>),
    List {
        field: Token<'a>,
    },
}

#[derive(Default)]
struct Walk<'a> {
    open: Vec<Open<'a>>,
    seen: Vec<Token<'a>>,
    /// Whose braces come next.
    named: Option<Entity>,
}

type Choices = (Vec<Word>, Option<Lookup>);

impl<'a> Walk<'a> {
    fn complete(mut self, text: &'a str, cursor: usize) -> Completion {
        let mut replace = cursor..cursor;
        for token in tokens(text).take_while(|token| token.span.start < cursor) {
            let is_being_typed = match token.kind {
                TokenKind::Word | TokenKind::Dotted | TokenKind::Number | TokenKind::OpenString => {
                    cursor <= token.span.end
                }
                TokenKind::String => cursor < token.span.end,
                _ => false,
            };
            if !is_being_typed {
                self.step(token);
            } else if token.kind == TokenKind::OpenString {
                replace = token.span.start..cursor;
            } else {
                replace = token.span.range();
            }
        }
        let (words, lookup) = self.choices();
        Completion { typed: text.get(replace.start..cursor).unwrap_or_default().into(), replace, words, lookup }
    }

    fn back(&self, steps: usize) -> Option<Token<'a>> {
        self.seen.iter().rev().nth(steps).copied()
    }

    fn step(&mut self, token: Token<'a>) {
        let after_entity = self.back(0).and_then(|last| last.text.parse::<Entity>().ok());
        match (token.kind, after_entity) {
            (TokenKind::Mark('['), Some(entity)) => self.open.push(Open::Columns(entity)),
            (TokenKind::Mark('['), None) => self.open.push(Open::List { field: self.back(1).unwrap_or(token) }),
            (TokenKind::Mark('{'), _) => {
                self.open.push(Open::Filter { entity: after_entity.or(self.named), within: None })
            }
            (TokenKind::Mark(']' | '}'), _) => {
                self.named = if let Some(Open::Columns(entity)) = self.open.pop() { Some(entity) } else { None };
            }
            (TokenKind::Word, _) if token.text == "by" => {
                let entity = self.entity();
                self.open.pop();
                self.open.push(Open::Keys(entity));
            }
            (TokenKind::String, _) => self.settle(token),
            _ => {}
        }
        self.seen.push(token);
    }

    fn settle(&mut self, value: Token) {
        let is_equality = self.back(0).is_some_and(|op| op.kind == TokenKind::Op(Op::Eq));
        let names = ["name", "type", "resource_type"].into_iter();
        let field = names.filter(|_| is_equality).find(|name| self.back(1).is_some_and(|field| field.is_word(name)));
        if let (Some(field), Some(Open::Filter { within, .. })) = (field, self.open.last_mut()) {
            *within = parse_literal(value.text).ok().map(|value| Box::new(Expr::equals(field, value)));
        }
    }

    /// Of the innermost query; `None` in a node filter.
    fn entity(&self) -> Option<Entity> {
        self.open.iter().rev().find_map(|open| match open {
            Open::Filter { entity, .. } | Open::Keys(entity) => Some(*entity),
            Open::Columns(entity) => Some(Some(*entity)),
            Open::List { .. } => None,
        })?
    }

    fn choices(&self) -> Choices {
        let last = self.back(0);
        let wants_item =
            last.is_some_and(|last| matches!(last.kind, TokenKind::Mark('[' | ',' | '(')) || last.is_word("by"));
        match self.open.last() {
            None if last.is_none() => (entities(|_| true), None),
            Some(Open::Columns(_)) if wants_item => {
                let (mut words, lookup) = self.fields(FieldInfo::projects);
                let call = |function: &Function| if *function == Function::Count { "()" } else { "(" };
                words.extend(Function::VARIANTS.iter().map(|name| word(format!("{name}{}", call(name)), "function")));
                (words, lookup)
            }
            Some(Open::Keys(_)) if wants_item => self.fields(FieldInfo::projects),
            Some(Open::Keys(_)) => (keywords(&["desc", "asc", "limit ", "offset "]), None),
            Some(Open::List { field }) if wants_item => self.values(*field),
            Some(Open::Filter { .. }) => self.in_filter(last),
            _ => Choices::default(),
        }
    }

    fn in_filter(&self, last: Option<Token>) -> Choices {
        let Some(last) = last else { return self.start_of_test() };
        let words = match (last.kind, last.text) {
            (TokenKind::Mark('{' | '(' | '!'), _) | (TokenKind::Word, "and" | "or") => return self.start_of_test(),
            (TokenKind::Op(_), _) => return self.back(1).map(|field| self.values(field)).unwrap_or_default(),
            (TokenKind::Word, "in") => entities(Entity::has_certname),
            (TokenKind::Word, "is") => keywords(&["null", "not null"]),
            (TokenKind::Word, "not") => keywords(&["null"]),
            (TokenKind::Word, "order" | "group") => keywords(&["by "]),
            (TokenKind::Word, "limit" | "offset") => Vec::new(),
            (TokenKind::Word | TokenKind::Dotted, text) if !["true", "false", "null"].contains(&text) => {
                keywords(&["= ", "!= ", "~ ", "!~ ", "< ", "<= ", "> ", ">= ", "in ", "is null", "is not null"])
            }
            _ if self.entity().is_none() => keywords(&["and ", "or "]),
            _ => keywords(&["and ", "or ", "order by ", "limit ", "offset ", "group by "]),
        };
        (words, None)
    }

    fn start_of_test(&self) -> Choices {
        let (mut words, lookup) = self.fields(FieldInfo::filters);
        let entity = self.entity().unwrap_or(Entity::Nodes);
        let related = Entity::VARIANTS.iter().filter(|other| **other != entity && entity.join(**other).is_some());
        words.extend(related.map(|other| word(format!("{other} {{ "), "subquery")));
        if self.entity().is_some() && self.back(0).is_some_and(|last| last.kind == TokenKind::Mark('{')) {
            words.extend(keywords(&["order by ", "limit ", "group by "]));
        }
        (words, lookup)
    }

    fn fields(&self, allowed: fn(&FieldInfo) -> bool) -> Choices {
        let entity = self.entity();
        let mut words = Vec::from_iter(entity.is_none().then(|| word(STATUS, "pupdeck's status")));
        let fields = entity.unwrap_or(Entity::Nodes).fields().iter().filter(|field| allowed(field));
        words.extend(fields.map(|field| word(field.name, <&str>::from(field.kind))));
        (words, matches!(entity, None | Some(Entity::Inventory)).then_some(Lookup::FactPaths))
    }

    fn values(&self, field: Token) -> Choices {
        let field = parse_filter(&format!("{} is null", field.text)).ok().and_then(|test| test.field().cloned());
        let Some(field) = field else { return Choices::default() };
        let home = if Entity::Nodes.field(&field.name).is_some() { Entity::Nodes } else { Entity::Inventory };
        let entity = self.entity().unwrap_or(home);
        let fixed: Vec<String> = match (field.name.as_str(), entity.field(&field.name)) {
            (STATUS, _) if self.entity().is_none() => Status::VARIANTS.iter().map(|name| quote(name.into())).collect(),
            ("node_state", _) => ["active", "inactive", "any"].map(quote).into(),
            (_, Some(FieldInfo { kind: FieldType::Boolean, .. })) => vec!["true".into(), "false".into()],
            (_, None) => Vec::new(),
            _ => {
                let filters = self.open.iter().rev().filter_map(|open| match open {
                    Open::Filter { within, .. } => Some(within.clone()),
                    _ => None,
                });
                let within = filters.take(1).flatten().find(|within| within.field() != Some(&field));
                return (Vec::new(), Some(Lookup::Values { entity, field, within }));
            }
        };
        (fixed.into_iter().map(|text| word(text, "")).collect(), None)
    }
}

fn word(text: impl Into<String>, about: &str) -> Word {
    Word { text: text.into(), about: about.into() }
}

fn keywords(words: &[&str]) -> Vec<Word> {
    words.iter().map(|text| word(*text, "")).collect()
}

fn entities(wanted: fn(Entity) -> bool) -> Vec<Word> {
    let wanted = Entity::VARIANTS.iter().filter(|entity| wanted(**entity));
    wanted.map(|entity| word(entity.to_string(), entity.summary())).collect()
}

/// What would close the brackets that a query or filter has left open.
pub fn closers(text: &str) -> String {
    let mut open = Vec::new();
    for token in tokens(text) {
        match token.kind {
            TokenKind::Mark('{') => open.push(" }"),
            TokenKind::Mark('[') => open.push(" ]"),
            TokenKind::Mark('(') => open.push(" )"),
            TokenKind::Mark('}' | ']' | ')') => _ = open.pop(),
            TokenKind::OpenString => return String::new(),
            _ => {}
        }
    }
    open.into_iter().rev().collect()
}
