//! From a syntax tree to the JSON form, exactly as PuppetDB's own parser would translate its text.

use serde_json::{Value, json};

use crate::pql::lexer::tokens;
use crate::pql::{Expr, Literal, Op, Query, SelectedColumn};

/// PuppetDB's PQL parser needs over 400 MB for a list of 10,000 names, and 20 ms even for a hundred.
const LONGEST_TEXT: usize = 1_500;

/// That parser overflows its stack on a string of 2,000 characters.
const LONGEST_TOKEN: usize = 800;

/// Before 7.13, the time to compile a list grows with the square of its length.
const LONGEST_LIST: usize = 100;

/// What to send as `query`: the text, which reads best in the server's log, unless the server would choke on it.
pub fn request_form(query: &Query) -> Value {
    let text = query.to_string();
    let is_small = text.len() <= LONGEST_TEXT && tokens(&text).all(|token| token.text.len() <= LONGEST_TOKEN);
    if is_small { text.into() } else { to_json_form(query) }
}

pub fn to_json_form(query: &Query) -> Value {
    let mut clauses: Vec<Value> = query.filter.iter().map(filter).collect();
    if !query.group_by.is_empty() {
        clauses.push(form("group_by", query.group_by.iter().map(column)));
    }
    if !query.projection.is_empty() {
        let columns = query.projection.iter().map(column).collect();
        clauses = vec![form("extract", [columns].into_iter().chain(clauses))];
    }
    if !query.order_by.is_empty() {
        let keys = query
            .order_by
            .iter()
            .map(|key| json!([key.field.to_string(), if key.descending { "desc" } else { "asc" }]));
        clauses.push(json!(["order_by", keys.collect::<Value>()]));
    }
    clauses.extend(query.limit.map(|rows| json!(["limit", rows])));
    clauses.extend(query.offset.map(|rows| json!(["offset", rows])));
    form("from", [query.entity.to_string().into()].into_iter().chain(clauses))
}

fn form(operator: &str, operands: impl Iterator<Item = Value>) -> Value {
    [operator.into()].into_iter().chain(operands).collect()
}

fn column(column: &SelectedColumn) -> Value {
    match column {
        SelectedColumn::Field(field) => field.to_string().into(),
        SelectedColumn::Call(call) => {
            let named = [call.function.to_string()].into_iter().chain(call.field.as_ref().map(ToString::to_string));
            form("function", named.chain(call.arguments.clone()).map(Value::from))
        }
    }
}

fn filter(test: &Expr) -> Value {
    match test {
        Expr::And(terms) => form("and", terms.iter().map(filter)),
        Expr::Or(terms) => form("or", terms.iter().map(filter)),
        Expr::Not(term) => json!(["not", filter(term)]),
        Expr::Compare { field, op, value, .. } => {
            let compare = |op: Op| json!([op.to_string(), field.to_string(), value.to_json()]);
            match op {
                Op::Ne => json!(["not", compare(Op::Eq)]),
                Op::NotMatches => json!(["not", compare(Op::Matches)]),
                _ => compare(*op),
            }
        }
        Expr::IsNull { field, negated } => json!(["null?", field.to_string(), !negated]),
        Expr::InList { field, values, .. } => {
            let list = |values: &[Literal]| {
                json!(["in", field.to_string(), ["array", values.iter().map(Literal::to_json).collect::<Value>()]])
            };
            if values.len() > LONGEST_LIST { form("or", values.chunks(LONGEST_LIST).map(list)) } else { list(values) }
        }
        Expr::InQuery { fields, query } => {
            json!(["in", fields.iter().map(ToString::to_string).collect::<Value>(), to_json_form(query)])
        }
        Expr::Related(query) => {
            form("subquery", [query.entity.to_string().into()].into_iter().chain(query.filter.iter().map(filter)))
        }
    }
}
