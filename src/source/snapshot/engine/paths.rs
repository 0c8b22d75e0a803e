//! Dotted paths into facts and resource parameters.

use serde_json::Value;

use super::filter::positive;
use super::pattern::Pattern;
use super::{Answer, Translator, jsonb, refuse};
use crate::pql::{Expr, Field, Literal, Op, PathSegment};

/// Each path that a `match()` finds becomes a test of its own.
const MOST_MATCHED_PATHS: usize = 500;

/// A path's first key, which names a fact or a parameter, and the way on from there.
struct Place {
    is_parameter: bool,
    top: String,
    rest: Vec<PathSegment>,
}

impl Place {
    fn of(field: &Field) -> Answer<Self> {
        match segments(field).split_first() {
            Some((PathSegment::Key(top), rest)) => {
                Ok(Self { is_parameter: field.name == "parameters", top: top.clone(), rest: rest.to_vec() })
            }
            _ => refuse(format!("{field} in this place")),
        }
    }
}

/// `trusted` is a fact like any other.
fn segments(field: &Field) -> Vec<PathSegment> {
    let trusted = (field.name == "trusted").then(|| PathSegment::Key("trusted".into()));
    trusted.into_iter().chain(field.path.segments.iter().cloned()).collect()
}

type Check = Box<dyn Fn(Option<&Value>) -> Answer<Option<bool>> + Send>;

/// A test of the value at a path. `None` is SQL's unknown.
struct Test {
    /// The outcome where the fact or parameter itself is missing.
    when_absent: Option<bool>,
    /// Whether a key of digits may also be an index, as it may only for `=`.
    digits_index: bool,
    check: Check,
}

impl Test {
    /// Each operator treats a missing value in its own way, because each becomes different SQL in PuppetDB.
    fn of(expr: &Expr, path: &[PathSegment], negated: bool) -> Answer<Self> {
        let has_index = path.iter().any(|segment| matches!(segment, PathSegment::Index(_)));
        let has_digits = path.iter().any(|segment| matches!(segment, PathSegment::Key(key) if jsonb::is_digits(key)));
        let test = |when_absent, digits_index, check: Check| {
            let check = Box::new(move |value: Option<&Value>| Ok(check(value)?.map(|outcome| outcome != negated)));
            Ok(Self { when_absent, digits_index, check })
        };
        let (op, literal) = match expr {
            Expr::Compare { op, value, .. } => (positive(*op), value),
            Expr::IsNull { .. } if !has_index => {
                return test(None, false, Box::new(|value| Ok(value.map(Value::is_null))));
            }
            _ => return refuse("this test of a dotted path"),
        };
        let json = literal.to_json();
        match (op, literal) {
            (Op::Eq, _) if !has_index && !has_digits => {
                let contains =
                    move |value: Option<&Value>| Ok(Some(value.is_some_and(|value| jsonb::contains(value, &json))));
                test(Some(negated), false, Box::new(contains))
            }
            (Op::Matches, Literal::String(pattern)) => {
                let pattern = Pattern::new(pattern)?;
                let finds = move |value: Option<&Value>| {
                    value.and_then(jsonb::text).map(|text| pattern.finds(&text)).transpose()
                };
                test(Some(false), false, Box::new(finds))
            }
            (Op::Eq | Op::Lt | Op::Le | Op::Gt | Op::Ge, _) => {
                let digits_index = op == Op::Eq && !has_index;
                let compare = move |value: Option<&Value>| Ok(value.map(|value| jsonb::is_ordered(value, op, &json)));
                test((!digits_index).then_some(false), digits_index, Box::new(compare))
            }
            _ => refuse(format!("{op} {json} on a dotted path")),
        }
    }
}

impl Translator<'_> {
    /// The JSON text at a path, or null.
    pub(super) fn dotted_value(&mut self, field: &Field) -> Answer<String> {
        let Place { is_parameter, top, rest } = Place::of(field)?;
        if !rest.iter().all(|segment| matches!(segment, PathSegment::Key(_))) {
            return refuse(format!("{field} outside a filter"));
        }
        if is_parameter {
            return Ok(self.descend("s.parameters", &field.path.segments));
        }
        let value = self.descend("v.json", &rest);
        let name = self.fact_id(top);
        Ok(format!(
            "(select {value} from facts x join fact_values v on v.id = x.value where x.node = n.id and x.name = {name})"
        ))
    }

    pub(super) fn dotted_condition(
        &mut self,
        field: &Field,
        expr: &Expr,
        negated: bool,
        wanted: bool,
    ) -> Answer<String> {
        if !field.path.segments.iter().any(|segment| matches!(segment, PathSegment::Match(_))) {
            return self.place_condition(Place::of(field)?, expr, negated, wanted);
        }
        if field.name == "parameters" || !matches!(expr, Expr::Compare { .. }) {
            return refuse("match() other than in a comparison of facts");
        }
        let mut places = self.matched_places(field)?;
        if places.len() == 1 {
            return self.place_condition(places.remove(0), expr, negated, wanted);
        }
        let wanted = wanted != negated;
        let parts = places.into_iter().map(|place| self.place_condition(place, expr, false, wanted));
        Ok(format!("({})", parts.collect::<Answer<Vec<_>>>()?.join(if wanted { " or " } else { " and " })))
    }

    fn place_condition(&mut self, place: Place, expr: &Expr, negated: bool, wanted: bool) -> Answer<String> {
        let top = [PathSegment::Key(place.top.clone())];
        let Test { when_absent, digits_index, check } = Test::of(expr, &[&top[..], &place.rest].concat(), negated)?;
        // SQLite follows the plain keys, so that only the value at their end is parsed.
        let is_plain = |segment: &&PathSegment| matches!(segment, PathSegment::Key(key) if !jsonb::is_digits(key));
        let (plain, others) = place.rest.split_at(place.rest.iter().take_while(is_plain).count());
        let whole = if place.is_parameter { self.descend("s.parameters", &top) } else { "v.json".into() };
        let part = self.descend(&whole, plain);
        let others = others.to_vec();
        let holds = self.call(&part, move |text| {
            let value = text.map(str::parse::<Value>).transpose()?;
            Ok(check(value.as_ref().and_then(|value| dig(value, &others, digits_index)))? == Some(wanted))
        });
        let absence_holds = when_absent == Some(wanted);
        if place.is_parameter {
            return Ok(format!("iif({whole} is null, {absence_holds}, {holds})"));
        }
        let (among, such) = if absence_holds { ("not in", "not ") } else { ("in", "") };
        let values =
            format!("select v.id from fact_values v where v.name = {} and {such}{holds}", self.fact_id(place.top));
        Ok(format!("n.id {among} (select node from facts where value in ({values}))"))
    }

    fn fact_id(&mut self, name: String) -> String {
        format!("(select id from fact_names where name = {})", self.bind(name))
    }

    fn descend(&mut self, json: &str, keys: &[PathSegment]) -> String {
        let label = |segment: &PathSegment| match segment {
            PathSegment::Key(key) => {
                let escaped: String = key.chars().map(escaped_in_label).collect();
                format!(".\"{escaped}\"")
            }
            _ => String::new(),
        };
        match keys {
            [] => json.into(),
            _ => format!("({json} -> {})", self.bind(format!("${}", keys.iter().map(label).collect::<String>()))),
        }
    }

    fn matched_places(&self, field: &Field) -> Answer<Vec<Place>> {
        let source = |segment| match segment {
            PathSegment::Key(text) | PathSegment::Match(text) => text,
            PathSegment::Index(index) => index.to_string(),
        };
        let pattern = Pattern::new(&segments(field).into_iter().map(source).collect::<Vec<_>>().join("#~"))?;
        let mut statement = self.db.prepare("select encoded, path from fact_paths")?;
        let mut places = Vec::new();
        for row in statement.query_map([], |row| Ok((row.get::<_, String>(0)?, row.get::<_, String>(1)?)))? {
            let (encoded, path) = row?;
            if pattern.finds(&encoded)? {
                let mut keys =
                    serde_json::from_str::<Vec<Value>>(&path)?.into_iter().filter_map(|key| jsonb::text(&key));
                let top = keys.next().unwrap_or_default();
                places.push(Place { is_parameter: false, top, rest: keys.map(PathSegment::Key).collect() });
            }
        }
        match places.len() {
            0 => refuse(format!("{field}, which matches no known fact path")),
            1..=MOST_MATCHED_PATHS => Ok(places),
            _ => refuse(format!("{field}, which matches more than {MOST_MATCHED_PATHS} fact paths")),
        }
    }
}

fn escaped_in_label(c: char) -> String {
    if matches!(c, '"' | '\\' | ..' ') { format!("\\u{:04x}", u32::from(c)) } else { c.into() }
}

fn dig<'a>(value: &'a Value, path: &[PathSegment], digits_index: bool) -> Option<&'a Value> {
    path.iter().try_fold(value, |value, segment| match (value, segment) {
        (Value::Object(map), PathSegment::Key(key)) => map.get(key),
        (Value::Array(items), PathSegment::Key(key)) if digits_index => items.get(key.parse::<usize>().ok()?),
        (Value::Array(items), PathSegment::Index(index)) => items.get(*index as usize),
        (Value::Object(_), _) => None,
        // To PostgreSQL, a scalar is an array of one.
        (scalar, PathSegment::Index(0)) => Some(scalar),
        _ => None,
    })
}
