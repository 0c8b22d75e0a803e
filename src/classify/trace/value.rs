//! What is known of a value.

use std::rc::Rc;

use serde_json::Value;

use crate::classify::LookupAnswer;
use crate::problem::Problem;
use crate::source::mask::MASK;

/// So that a loop that doubles a value cannot fill the memory.
const LARGEST: usize = 1 << 20;

#[derive(Clone, Default)]
pub struct Traced {
    /// `None` if only the compiler knows.
    value: Option<Rc<Value>>,
    /// The lookups that it came from, which know the file and line of each class in it.
    pub lookups: Vec<Rc<LookupAnswer>>,
    /// Faulty data that it needed. That is the node's error only if the value is used to name classes.
    pub fault: Option<Rc<Problem>>,
}

impl From<Value> for Traced {
    fn from(value: Value) -> Self {
        Self::unknown().derive(value)
    }
}

impl Traced {
    pub fn unknown() -> Self {
        Self::default()
    }

    pub fn faulty(problem: Problem) -> Self {
        Self { fault: Some(Rc::new(problem)), ..Self::unknown() }
    }

    pub fn of_truth(truth: Option<bool>) -> Self {
        truth.map_or_else(Self::unknown, |truth| Value::Bool(truth).into())
    }

    /// Another value from the same sources.
    pub fn derive(&self, value: Value) -> Self {
        Self { value: (size(&value) <= LARGEST).then(|| Rc::new(value)), ..self.clone() }
    }

    /// The value as far as the checkout shows it. A Hiera level that cannot be read may make it another.
    pub fn guess(&self) -> Option<&Value> {
        self.value.as_deref()
    }

    pub fn certain(&self) -> Option<&Value> {
        let is_hidden =
            |value: &&Value| value.as_str().is_some_and(|text| text.contains(MASK) || text.contains("ENC["));
        self.guess().filter(|value| !self.is_doubted() && !is_hidden(value))
    }

    pub fn is_doubted(&self) -> bool {
        self.lookups.iter().any(|lookup| !lookup.remarks.unknown.is_empty())
    }

    /// In Puppet only `undef` and `false` are false.
    pub fn truth(&self) -> Option<bool> {
        self.certain().map(|value| !matches!(value, Value::Null | Value::Bool(false)))
    }

    /// Unknown if any part is, or if `work` cannot tell.
    pub fn combine(parts: &[Self], work: impl FnOnce(&[&Value]) -> Option<Value>) -> Self {
        let mut sources = Self::unknown();
        for part in parts {
            sources.fault = sources.fault.or_else(|| part.fault.clone());
            for lookup in &part.lookups {
                if !sources.lookups.iter().any(|known| Rc::ptr_eq(known, lookup)) {
                    sources.lookups.push(lookup.clone());
                }
            }
        }
        let values: Option<Vec<&Value>> = parts.iter().map(Self::guess).collect();
        values.and_then(|values| work(&values)).map_or_else(|| sources.clone(), |value| sources.derive(value))
    }

    pub fn dig(&self, path: &[Value]) -> Self {
        if path.is_empty() {
            return self.clone();
        }
        Self::combine(std::slice::from_ref(self), |whole| path.iter().try_fold(whole[0], member).cloned())
    }
}

fn member<'a>(whole: &'a Value, key: &Value) -> Option<&'a Value> {
    let found = match (whole, key) {
        (Value::Object(entries), Value::String(key)) => entries.get(key),
        (Value::Array(items), Value::Number(index)) => match index.as_i64()? {
            index @ 0.. => items.get(index as usize),
            back => items.len().checked_sub(back.unsigned_abs() as usize).and_then(|index| items.get(index)),
        },
        _ => return None,
    };
    Some(found.unwrap_or(&Value::Null))
}

fn size(value: &Value) -> usize {
    8 + match value {
        Value::String(text) => text.len(),
        Value::Array(items) => items.iter().map(size).sum(),
        Value::Object(entries) => entries.iter().map(|(key, item)| key.len() + size(item)).sum(),
        _ => 0,
    }
}
