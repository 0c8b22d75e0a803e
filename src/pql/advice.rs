//! PQL that PuppetDB accepts but that seldom means what its author thinks.

use super::{Entity, Expr, Field, Function, Literal, Op, PathSegment, Query, SelectedColumn, Span};

/// PuppetDB before 7.14 runs out of memory not far above this.
const SAFE_CHAIN: usize = 12;

#[derive(Clone, Debug, PartialEq)]
pub struct Advice {
    pub span: Span,
    /// The trap and the way round it, as sentences.
    pub text: String,
}

/// For a query that has passed [`check`](super::check).
pub fn advise(query: &Query) -> Vec<Advice> {
    let mut adviser = Adviser::default();
    adviser.query(query, false);
    adviser.found
}

/// For the text of a scope: a node filter or a whole query.
pub fn advise_scope(text: &str) -> Vec<Advice> {
    let of_filter = |_| super::parse_filter(text).map(|filter| Query::of(Entity::Nodes).and(filter));
    super::parse(text).or_else(of_filter).map(|query| advise(&query)).unwrap_or_default()
}

#[derive(Default)]
struct Adviser {
    found: Vec<Advice>,
}

/// Where a test stands.
#[derive(Clone, Copy)]
struct Place<'a> {
    query: &'a Query,
    is_subquery: bool,
    is_negated: bool,
}

impl Adviser {
    fn say(&mut self, span: Span, text: impl Into<String>) {
        self.found.push(Advice { span, text: text.into() });
    }

    fn query(&mut self, query: &Query, is_subquery: bool) {
        for column in &query.projection {
            let SelectedColumn::Call(call) = column else { continue };
            match &call.field {
                Some(field) if field.is_dotted() => self.say(
                    call.span,
                    "Functions do not see into dotted paths. Aggregate facts instead: facts[max(value)] { name = ... }.",
                ),
                Some(field) if field.is("value") && call.function == Function::Count => {
                    self.say(call.span, "count(value) fails unless every value is a number. Write count().");
                }
                _ => {}
            }
        }
        if query.entity == Entity::FactContents && !mentions(query, "certname") {
            let entity = (query.span.start..query.span.start + "fact_contents".len()).into();
            self.say(entity, "fact_contents is slow across a fleet. A dotted path on inventory is much faster.");
        }
        if let Some(filter) = &query.filter {
            self.filter(filter, Place { query, is_subquery, is_negated: false });
        }
    }

    fn filter(&mut self, filter: &Expr, place: Place) {
        match filter {
            Expr::And(terms) => terms.iter().for_each(|term| self.filter(term, place)),
            Expr::Or(terms) => {
                self.chain(terms);
                for term in terms.iter() {
                    self.filter(term, place);
                }
            }
            Expr::Not(term) => self.filter(term, Place { is_negated: !place.is_negated, ..place }),
            Expr::InQuery { query, .. } | Expr::Related(query) => self.query(query, true),
            Expr::IsNull { field, negated } => self.null_test(field, *negated == place.is_negated, place),
            Expr::Compare { field, op, value, span } => {
                self.comparison(field, *op, place);
                self.operand(field, *op, value, *span);
            }
            Expr::InList { .. } => {}
        }
    }

    fn chain(&mut self, terms: &[Expr]) {
        let Some(field) = terms.get(SAFE_CHAIN).and_then(Expr::field) else { return };
        let instead = match &field.path.segments[..] {
            [] => format!("{field} in [...]"),
            [PathSegment::Key(name)] if field.name == "facts" => {
                format!("certname in facts[certname] {{ name = {} and value in [...] }}", super::quote(name))
            }
            _ => format!("{field} ~ \"^(a|b|c)$\""),
        };
        let trap = "A long `or` chain can exhaust PuppetDB before 7.14, so pupdeck sends it in groups.";
        self.say(field.span, format!("{trap} Elsewhere write {instead}."));
    }

    fn null_test(&mut self, field: &Field, wants_null: bool, place: Place) {
        if wants_null && field.is_dotted() && field.name != "parameters" {
            let instead = format!("!(certname in inventory[certname] {{ {field} is not null }})");
            self.say(field.span, format!("This finds a null, not a missing fact. For that write {instead}."));
        }
        if !wants_null && (field.is("deactivated") || field.is("expired")) && !mentions(place.query, "node_state") {
            self.say(field.span, "Inactive nodes are hidden by default. Write node_state = \"inactive\".");
        }
    }

    fn comparison(&mut self, field: &Field, op: Op, place: Place) {
        let is_negative = matches!(op, Op::Ne | Op::NotMatches) != place.is_negated;
        let is_equality = matches!(op, Op::Eq | Op::Ne);
        let may_be_null = place.query.entity == Entity::Nodes && field.name.contains("report");
        if field.is("node_state") && place.is_subquery {
            let text =
                "node_state in a subquery shows inactive nodes in the whole query. Test it in the outer one too.";
            self.say(field.span, text);
        } else if is_negative && !is_equality && field.is_dotted() && field.name != "parameters" {
            let instead = "!(certname in inventory[certname] { ... })";
            self.say(field.span, format!("This can drop nodes that lack the fact. To keep them write {instead}."));
        } else if is_negative && may_be_null && !place.is_subquery && !tests_null(place.query, field) {
            self.say(field.span, format!("This drops nodes with no report. To keep them add: or {field} is null."));
        }
    }

    fn operand(&mut self, field: &Field, op: Op, value: &Literal, span: Span) {
        let is_anchored = |pattern: &str| pattern.starts_with('^') || pattern.ends_with('$');
        const WHOLE_KEYS: &str = "These patterns cover whole keys already, and ^ or $ breaks them. Take it out.";
        if field.path.segments.iter().any(|segment| matches!(segment, PathSegment::Match(key) if is_anchored(key))) {
            self.say(field.span, WHOLE_KEYS);
        }
        match (op, value) {
            (Op::PathMatches, Literal::List(keys)) if keys.iter().filter_map(Literal::as_str).any(is_anchored) => {
                self.say(span, WHOLE_KEYS);
            }
            (Op::Matches | Op::NotMatches, Literal::String(text)) if text.contains("\\b") || text.contains('\x08') => {
                self.say(span, "In PostgreSQL's patterns \\b is a backspace. A word boundary is \\y.");
            }
            (Op::Lt | Op::Le | Op::Gt | Op::Ge, Literal::String(text))
                if field.is_dotted() && text.starts_with(|c: char| c.is_ascii_digit()) =>
            {
                self.say(
                    span,
                    "Strings compare as text, so \"10\" is below \"9\". For versions, use a pattern with ~.",
                );
            }
            _ => {}
        }
    }
}

fn mentions(query: &Query, name: &str) -> bool {
    let is_about = |test: &Expr| match test {
        Expr::InQuery { fields, .. } => fields.iter().any(|field| field.is(name)),
        _ => test.field().is_some_and(|field| field.is(name)),
    };
    query.filter.as_ref().is_some_and(|filter| filter.contains(&is_about))
}

fn tests_null(query: &Query, wanted: &Field) -> bool {
    let is_it = |test: &Expr| matches!(test, Expr::IsNull { field, .. } if field == wanted);
    query.filter.as_ref().is_some_and(|filter| filter.contains(&is_it))
}
