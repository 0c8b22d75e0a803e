//! Puppet's operators, on values that are known.

use serde_json::Value;

use super::value::Traced;
use super::{Tracer, branch};
use crate::classify::manifest::syntax::Code;
use crate::problem::Result;

impl Tracer<'_> {
    pub(super) fn negation(&mut self, operand: &Code) -> Result<Traced> {
        Ok(Traced::of_truth(self.evaluate(operand)?.truth().map(|truth| !truth)))
    }

    pub(super) fn binary(&mut self, operator: &str, left: &Code, right: &Code) -> Result<Traced> {
        let left = self.evaluate(left)?;
        let truth = match operator {
            "and" | "or" => {
                let deciding = Some(operator == "or");
                match left.truth() {
                    truth if truth == deciding => truth,
                    Some(_) => self.evaluate(right)?.truth(),
                    None => self
                        .undecided(|tracer| tracer.evaluate(right))?
                        .truth()
                        .filter(|&truth| Some(truth) == deciding),
                }
            }
            "=~" | "!~" => {
                left.certain().and_then(|left| branch::matches(left, right)).map(|fits| fits == (operator == "=~"))
            }
            "+" | "-" | "<<" => {
                let parts = [left, self.evaluate(right)?];
                return Ok(Traced::combine(&parts, |parts| arithmetic(operator, parts[0], parts[1])));
            }
            _ => left
                .certain()
                .zip(self.evaluate(right)?.certain())
                .and_then(|(left, right)| compare(operator, left, right)),
        };
        Ok(Traced::of_truth(truth))
    }
}

/// Puppet ignores the case of letters here.
pub fn are_equal(left: &Value, right: &Value) -> bool {
    match (left, right) {
        (Value::String(left), Value::String(right)) => left.eq_ignore_ascii_case(right),
        (Value::Number(left), Value::Number(right)) => left.as_f64() == right.as_f64(),
        (Value::Array(left), Value::Array(right)) => {
            left.len() == right.len() && left.iter().zip(right).all(|(left, right)| are_equal(left, right))
        }
        (Value::Object(left), Value::Object(right)) => {
            left.len() == right.len()
                && left.iter().all(|(key, left)| right.get(key).is_some_and(|right| are_equal(left, right)))
        }
        _ => left == right,
    }
}

fn compare(operator: &str, left: &Value, right: &Value) -> Option<bool> {
    let order = || left.as_f64()?.partial_cmp(&right.as_f64()?);
    match (operator, right) {
        ("==", _) => Some(are_equal(left, right)),
        ("!=", _) => Some(!are_equal(left, right)),
        ("<", _) => order().map(|order| order.is_lt()),
        ("<=", _) => order().map(|order| order.is_le()),
        (">", _) => order().map(|order| order.is_gt()),
        (">=", _) => order().map(|order| order.is_ge()),
        ("in", Value::Array(items)) => Some(items.iter().any(|item| are_equal(left, item))),
        ("in", Value::Object(entries)) => {
            left.as_str().map(|left| entries.keys().any(|key| key.eq_ignore_ascii_case(left)))
        }
        ("in", Value::String(text)) => left.as_str().map(|part| text.to_lowercase().contains(&part.to_lowercase())),
        ("in", _) => Some(false),
        _ => None,
    }
}

pub fn arithmetic(operator: &str, left: &Value, right: &Value) -> Option<Value> {
    let others = right.as_array().map_or(std::slice::from_ref(right), Vec::as_slice);
    Some(match (operator, left, right) {
        ("+", Value::Object(left), Value::Object(right)) => {
            left.iter().chain(right).map(|(key, item)| (key, item.clone())).collect()
        }
        (_, _, Value::Object(_)) if operator != "<<" => return None,
        ("+", Value::Array(items), _) => items.iter().chain(others).cloned().collect(),
        ("<<", Value::Array(items), _) => items.iter().chain([right]).cloned().collect(),
        ("-", Value::Array(items), _) => items.iter().filter(|item| !others.contains(item)).cloned().collect(),
        ("-", Value::Object(entries), _) => {
            let kept = entries.iter().filter(|(key, _)| !others.iter().any(|other| other == *key));
            kept.map(|(key, item)| (key, item.clone())).collect()
        }
        ("+", _, _) => left.as_i64()?.checked_add(right.as_i64()?)?.into(),
        ("-", _, _) => left.as_i64()?.checked_sub(right.as_i64()?)?.into(),
        _ => return None,
    })
}
