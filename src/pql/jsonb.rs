//! JSON as PostgreSQL's `jsonb` type prints it, which is what a pattern sees of a map, a list or a number.

use serde_json::{Map, Value};

pub fn printed(value: &Value) -> String {
    match value {
        Value::Array(items) => format!("[{}]", items.iter().map(printed).collect::<Vec<_>>().join(", ")),
        Value::Object(map) => {
            let member = |(name, value): (&String, _)| format!("{}: {}", Value::from(name.as_str()), printed(value));
            format!("{{{}}}", in_stored_order(map).into_iter().map(member).collect::<Vec<_>>().join(", "))
        }
        Value::Number(number) if number.as_str().contains(['e', 'E']) => {
            number.as_f64().map_or_else(|| number.to_string(), |real| real.to_string())
        }
        scalar => scalar.to_string(),
    }
}

/// Shorter keys first.
pub fn in_stored_order(map: &Map<String, Value>) -> Vec<(&String, &Value)> {
    let mut members: Vec<_> = map.iter().collect();
    members.sort_by_key(|&(name, _)| (name.len(), name));
    members
}
