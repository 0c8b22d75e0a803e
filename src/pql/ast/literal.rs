//! The values that PQL can write.

use serde_json::Value;

#[derive(Clone, Debug, PartialEq)]
pub enum Literal {
    String(String),
    Integer(i64),
    /// Always finite.
    Real(f64),
    Bool(bool),
    /// Never empty.
    List(Vec<Literal>),
}

impl Literal {
    /// `None` for what PQL cannot write: null, a map, an empty list or an integer beyond signed 64 bits.
    pub fn from_json(value: &Value) -> Option<Self> {
        match value {
            Value::String(text) => Some(text.as_str().into()),
            Value::Bool(flag) => Some(Self::Bool(*flag)),
            Value::Number(number) if number.is_f64() => number.as_f64().map(Self::Real),
            Value::Number(number) => number.as_i64().map(Self::Integer),
            Value::Array(items) if !items.is_empty() => {
                items.iter().map(Self::from_json).collect::<Option<_>>().map(Self::List)
            }
            _ => None,
        }
    }

    pub fn to_json(&self) -> Value {
        match self {
            Self::String(text) => text.as_str().into(),
            Self::Integer(number) => (*number).into(),
            Self::Real(number) => (*number).into(),
            Self::Bool(flag) => (*flag).into(),
            Self::List(items) => items.iter().map(Self::to_json).collect(),
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Self::String(text) = self { Some(text) } else { None }
    }
}

impl From<&str> for Literal {
    fn from(text: &str) -> Self {
        Self::String(text.into())
    }
}

impl From<String> for Literal {
    fn from(text: String) -> Self {
        Self::String(text)
    }
}

impl From<&String> for Literal {
    fn from(text: &String) -> Self {
        Self::String(text.clone())
    }
}

impl From<i64> for Literal {
    fn from(number: i64) -> Self {
        Self::Integer(number)
    }
}

impl From<bool> for Literal {
    fn from(flag: bool) -> Self {
        Self::Bool(flag)
    }
}

impl From<jiff::Timestamp> for Literal {
    /// To the millisecond, which is what PuppetDB keeps.
    fn from(time: jiff::Timestamp) -> Self {
        Self::String(format!("{time:.3}"))
    }
}
