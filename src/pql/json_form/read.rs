//! From the JSON form to a syntax tree.

use serde_json::Value;

use crate::pql::scope::fact_in;
use crate::pql::{
    Entity, Expr, Field, FunctionCall, Literal, Op, Path, Query, SelectedColumn, SortKey, Span, parse_filter,
};

/// The query for an entity's endpoint, or `None` if PQL has no such form.
pub fn from_json_form(entity: Entity, form: &Value) -> Option<Query> {
    let mut query = Query::of(entity);
    add_clause(&mut query, form)?;
    Some(query)
}

fn parts(form: &Value) -> Option<(&str, &[Value])> {
    let (operator, operands) = form.as_array()?.split_first()?;
    Some((operator.as_str()?, operands))
}

/// A name, or a list of them.
fn one_or_more(form: &Value) -> &[Value] {
    form.as_array().map_or(std::slice::from_ref(form), Vec::as_slice)
}

fn add_clause(query: &mut Query, form: &Value) -> Option<()> {
    if form.as_array().is_some_and(Vec::is_empty) {
        return Some(());
    }
    let mut rest: &[Value] = &[];
    match parts(form)? {
        ("from", [entity, clauses @ ..]) => (query.entity, rest) = (entity.as_str()?.parse().ok()?, clauses),
        ("extract", [columns, clauses @ ..]) => {
            query.projection = one_or_more(columns).iter().map(column).collect::<Option<_>>()?;
            rest = clauses;
        }
        ("group_by", keys) => query.group_by = keys.iter().map(column).collect::<Option<_>>()?,
        ("order_by", [keys]) => query.order_by = one_or_more(keys).iter().map(sort_key).collect::<Option<_>>()?,
        ("limit", [rows]) => query.limit = Some(rows.as_u64()?),
        ("offset", [rows]) => query.offset = Some(rows.as_u64()?),
        (operator, clauses) => match operator.strip_prefix("select_").or(operator.strip_prefix("select-")) {
            Some(entity) => (query.entity, rest) = (entity.replace('-', "_").parse().ok()?, clauses),
            None => query.filter = Some(filter(query.entity, form)?),
        },
    }
    rest.iter().try_for_each(|clause| add_clause(query, clause))
}

fn field(form: &Value) -> Option<Field> {
    match parts(form) {
        Some(("parameter", [Value::String(name)])) => Some(Field::dotted("parameters", Path::keys([name]))),
        Some(("fact", [Value::String(name)])) => Some(Field::fact(Path::keys([name]))),
        _ => match parse_filter(&format!("{} is null", form.as_str()?)).ok()? {
            Expr::IsNull { field, .. } => Some(field),
            _ => None,
        },
    }
}

fn column(form: &Value) -> Option<SelectedColumn> {
    let Some(("function", [function, arguments @ ..])) = parts(form) else {
        return field(form).map(SelectedColumn::Field);
    };
    Some(SelectedColumn::Call(FunctionCall {
        function: function.as_str()?.parse().ok()?,
        field: arguments.first().map_or(Some(None), |first| field(first).map(Some))?,
        arguments: arguments.iter().skip(1).map(|text| text.as_str().map(String::from)).collect::<Option<_>>()?,
        span: Span::default(),
    }))
}

fn sort_key(form: &Value) -> Option<SortKey> {
    let (key, direction) = one_or_more(form).split_first()?;
    Some(SortKey { field: field(key)?, descending: direction.first().is_some_and(|direction| direction == "desc") })
}

fn filter(entity: Entity, form: &Value) -> Option<Expr> {
    let each = |terms: &[Value]| terms.iter().map(|term| filter(entity, term)).collect::<Option<Vec<_>>>();
    let test = match parts(form)? {
        ("and", terms) => return Expr::all(each(terms)?),
        ("or", terms) => return Expr::any(each(terms)?),
        ("not", [term]) => return Some(!filter(entity, term)?),
        ("subquery", [other, inner]) => Expr::Related(Box::new(from_json_form(other.as_str()?.parse().ok()?, inner)?)),
        ("null?", [name, Value::Bool(is_null)]) => Expr::IsNull { field: field(name)?, negated: !is_null },
        ("=", [name, Value::Null]) => Expr::is_null(field(name)?),
        ("=", [name, Value::Bool(is_active)]) if matches!(parts(name), Some(("node", _))) => {
            Expr::equals("node_state", if *is_active { "active" } else { "inactive" })
        }
        ("in", [names, values]) => membership(entity, names, values)?,
        (operator, [name, value]) => {
            let op = <Op as strum::VariantArray>::VARIANTS.iter().find(|op| <&str>::from(**op) == operator)?;
            Expr::compare(field(name)?, *op, Literal::from_json(value)?)
        }
        _ => return None,
    };
    let is_fact = test.field().is_some_and(|field| field.is_dotted() && field.name != "parameters");
    Some(if is_fact && entity != Entity::Inventory { Expr::certname_in(Entity::Inventory, test) } else { test })
}

fn membership(entity: Entity, names: &Value, values: &Value) -> Option<Expr> {
    let Some(("array", [Value::Array(values)])) = parts(values) else {
        let fields = one_or_more(names).iter().map(field).collect::<Option<_>>()?;
        return Some(Expr::InQuery { fields, query: Box::new(from_json_form(entity, values)?) });
    };
    let field = field(names)?;
    let values = values.iter().map(Literal::from_json).collect::<Option<Vec<_>>>()?;
    if field.name != "facts" {
        return Some(Expr::one_of(field, values));
    }
    Some(Expr::certname_in(Entity::Inventory, fact_in(&field, values)))
}
