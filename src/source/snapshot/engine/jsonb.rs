//! JSON values as PostgreSQL's `jsonb` type orders and compares them.

use std::fmt::Write;

use serde_json::Value;

use crate::pql::Op;
use crate::pql::jsonb::{in_stored_order, printed};

/// Bytes that are equal, and in order, exactly where the values are.
pub(super) fn sort_key(value: &Value) -> Vec<u8> {
    // PostgreSQL keeps this oddity for compatibility.
    if value.as_array().is_some_and(Vec::is_empty) {
        return vec![0];
    }
    let mut key = Vec::new();
    push_key(value, &mut key);
    key
}

fn push_key(value: &Value, key: &mut Vec<u8>) {
    match value {
        Value::Null => key.push(1),
        Value::String(text) => push_text(text, key),
        Value::Number(number) => push_number(number.as_str(), key),
        Value::Bool(flag) => key.extend([6, u8::from(*flag)]),
        Value::Array(items) => {
            key.push(7);
            key.extend(items.len().to_be_bytes());
            for item in items.iter() {
                push_key(item, key);
            }
        }
        Value::Object(map) => {
            key.push(8);
            key.extend(map.len().to_be_bytes());
            for (name, value) in in_stored_order(map) {
                push_text(name, key);
                push_key(value, key);
            }
        }
    }
}

fn push_text(text: &str, key: &mut Vec<u8>) {
    key.push(2);
    // UTF-8 has no byte 255, so this frees zero to end the text.
    key.extend(text.bytes().map(|byte| byte + 1));
    key.push(0);
}

/// Exact at any length: the sign, the position of the decimal point, then the significant digits.
fn push_number(text: &str, key: &mut Vec<u8>) {
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let unsigned = mantissa.trim_start_matches('-');
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    let digits = format!("{whole}{fraction}");
    let significant = digits.trim_start_matches('0');
    if significant.is_empty() {
        return key.push(4);
    }
    let point = (significant.len().cast_signed() - fraction.len().cast_signed()) as i64;
    let point = point.saturating_add(exponent.parse().unwrap_or(0));
    let position = (point.cast_unsigned() ^ (1 << 63)).to_be_bytes();
    let magnitude = position.into_iter().chain(significant.trim_end_matches('0').bytes()).chain([0]);
    let (sign, flip) = if mantissa.starts_with('-') { (3, 0xff) } else { (5, 0) };
    key.push(sign);
    key.extend(magnitude.map(|byte| byte ^ flip));
}

/// The key of a JSON array that PuppetDB holds as an array of text, which is ordered element by element.
pub(super) fn text_array_key(array: &Value) -> Vec<u8> {
    let mut key = Vec::new();
    for item in array.as_array().into_iter().flatten().filter_map(text) {
        push_text(&item, &mut key);
    }
    key
}

pub(super) fn is_ordered(left: &Value, op: Op, right: &Value) -> bool {
    let order = sort_key(left).cmp(&sort_key(right));
    match op {
        Op::Lt => order.is_lt(),
        Op::Le => order.is_le(),
        Op::Gt => order.is_gt(),
        Op::Ge => order.is_ge(),
        _ => order.is_eq(),
    }
}

/// The `@>` operator, for the scalars and lists that PQL can write.
pub(super) fn contains(value: &Value, wanted: &Value) -> bool {
    match (value, wanted) {
        (Value::Array(items), Value::Array(wanted)) => {
            wanted.iter().all(|wanted| items.iter().any(|item| contains(item, wanted)))
        }
        (Value::Number(_), Value::Number(_)) => sort_key(value) == sort_key(wanted),
        _ => value == wanted,
    }
}

/// The text that a regular expression sees. JSON's null has none.
pub(super) fn text(value: &Value) -> Option<String> {
    match value {
        Value::Null => None,
        Value::String(text) => Some(text.clone()),
        other => Some(printed(other)),
    }
}

pub(super) fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// A JSON array of `[path, value]`, for each scalar inside `value`.
pub(super) fn leaves(value: &Value) -> String {
    fn walk(value: &Value, path: &str, found: &mut String) {
        match value {
            Value::Object(map) => {
                for (key, value) in map.iter() {
                    walk(value, &format!("{path},{}", Value::from(key.as_str())), found);
                }
            }
            Value::Array(items) => {
                for (index, value) in items.iter().enumerate() {
                    walk(value, &format!("{path},{index}"), found);
                }
            }
            scalar => drop(write!(found, ",[[{}],{scalar}]", path.trim_start_matches(','))),
        }
    }
    let mut found = String::new();
    walk(value, "", &mut found);
    format!("[{}]", found.trim_start_matches(','))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn key(json: &str) -> Vec<u8> {
        sort_key(&json.parse().unwrap())
    }

    #[test]
    fn values_are_ordered_by_type_and_numbers_exactly() {
        let ascending = r#"[] null "" "10" "9" -100 -1.5 -1.25 -0.01 0 0.01 0.1 1 1.05 9 1e1
            12345678901234567890 12345678901234567891 false true [9] [1,1] {} {"b":1}"#;
        let values: Vec<&str> = ascending.split_whitespace().collect();
        for pair in values.windows(2) {
            assert!(key(pair[0]) < key(pair[1]), "{pair:?}");
        }
    }

    #[test]
    fn spelling_does_not_change_a_value() {
        for (left, right) in [("1", "1.00"), ("150", "1.5E2"), ("0", "-0.0"), (r#"{"a":1,"b":2}"#, r#"{"b":2,"a":1}"#)]
        {
            assert_eq!(key(left), key(right), "{left} and {right}");
        }
    }
}
