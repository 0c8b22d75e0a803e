//! Keeps the values of sensitive parameters out of everything that is shown or recorded.

use std::fmt;

use serde_json::Value;

use crate::text::url_password;

/// Bolt's own words, which scripts may look for.
pub const REDACTED: &str = "Sensitive [value redacted]";

/// Longest first, so that a secret that holds another is replaced whole.
#[derive(Clone, Default)]
pub struct Secrets(Vec<Redaction>);

#[derive(Clone, PartialEq)]
struct Redaction {
    secret: String,
    replacement: String,
}

impl fmt::Debug for Secrets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(REDACTED)
    }
}

impl<'a> FromIterator<&'a Value> for Secrets {
    fn from_iter<I: IntoIterator<Item = &'a Value>>(values: I) -> Self {
        values.into_iter().fold(Self::default(), Self::with)
    }
}

impl Secrets {
    /// Adds each string and number in `value`, both plain and as JSON spells it.
    #[must_use]
    pub fn with(mut self, value: &Value) -> Self {
        match value {
            Value::Null | Value::Bool(_) => {}
            Value::Number(number) => self.add(number.to_string()),
            Value::String(text) => {
                let json = value.to_string();
                self.add(json[1..json.len() - 1].into());
                // Line by line, because a terminal changes the line ends and output is redacted as it streams.
                for line in text.lines() {
                    self.add(line.trim().into());
                }
            }
            Value::Array(items) => return items.iter().fold(self, Self::with),
            Value::Object(entries) => return entries.values().fold(self, Self::with),
        }
        self
    }

    /// As [`with`](Self::with), for what Puppet code has marked. A very short value would blot out much that is no
    /// secret, so it is passed over.
    #[must_use]
    pub fn with_telling(self, value: &Value) -> Self {
        const SHORTEST: usize = 4;
        match value {
            Value::Array(items) => items.iter().fold(self, Self::with_telling),
            Value::Object(entries) => entries.values().fold(self, Self::with_telling),
            Value::String(text) if text.contains('\n') => {
                text.lines().filter(|line| line.trim().len() >= SHORTEST).fold(self, |all, line| all.with(&line.into()))
            }
            _ if crate::model::value_text(value).len() >= SHORTEST => self.with(value),
            _ => self,
        }
    }

    /// Adds the passwords of the URLs in `value`. Each is found only inside a URL, as it may be a common word.
    #[must_use]
    pub fn with_url_passwords(mut self, value: &Value) -> Self {
        match value {
            Value::String(text) => {
                for password in url_password::find(text) {
                    let before = &text[password.start - 1..password.start];
                    let secret = format!("{before}{}@", &text[password]);
                    self.insert(Redaction { secret, replacement: format!("{before}{}@", url_password::HIDDEN) });
                }
                self
            }
            Value::Array(items) => items.iter().fold(self, Self::with_url_passwords),
            Value::Object(entries) => entries.values().fold(self, Self::with_url_passwords),
            _ => self,
        }
    }

    #[must_use]
    pub fn and(mut self, others: &Self) -> Self {
        for redaction in &others.0 {
            self.insert(redaction.clone());
        }
        self
    }

    fn add(&mut self, secret: String) {
        self.insert(Redaction { secret, replacement: REDACTED.into() });
    }

    fn insert(&mut self, new: Redaction) {
        if !new.secret.is_empty() && !self.0.contains(&new) {
            self.0.insert(self.0.partition_point(|known| known.secret.len() > new.secret.len()), new);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn redact(&self, text: &str) -> String {
        String::from_utf8_lossy(&self.redact_from(&mut text.into(), true)).into_owned()
    }

    pub fn redact_value(&self, value: &mut Value) {
        match value {
            Value::Number(number) if self.0.iter().any(|known| known.secret == number.as_str()) => {
                *value = REDACTED.into()
            }
            Value::String(text) => *text = self.redact(text),
            Value::Array(items) => {
                for item in items {
                    self.redact_value(item);
                }
            }
            Value::Object(entries) => {
                for (key, mut item) in std::mem::take(entries) {
                    self.redact_value(&mut item);
                    entries.insert(self.redact(&key), item);
                }
            }
            _ => {}
        }
    }

    /// Takes what is safe to show from the front of `pending`. Until the end, a possible secret's start stays.
    pub fn redact_from(&self, pending: &mut Vec<u8>, is_end: bool) -> Vec<u8> {
        if self.is_empty() {
            return std::mem::take(pending);
        }
        let mut safe = Vec::with_capacity(pending.len());
        let mut rest = pending.as_slice();
        while let Some(&byte) = rest.first() {
            let may_follow =
                |known: &Redaction| known.secret.len() > rest.len() && known.secret.as_bytes().starts_with(rest);
            if !is_end && self.0.iter().any(may_follow) {
                break;
            }
            match self.0.iter().find(|known| rest.starts_with(known.secret.as_bytes())) {
                Some(found) => {
                    safe.extend_from_slice(found.replacement.as_bytes());
                    rest = &rest[found.secret.len()..];
                }
                None => {
                    safe.push(byte);
                    rest = &rest[1..];
                }
            }
        }
        *pending = rest.to_vec();
        safe
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_secret_is_hidden_wherever_the_stream_is_cut() {
        let secrets: Secrets = [json!({"a": ["hunter", "hunter\"2"]})].iter().collect();
        let output = br#"x hunter"2 y hunter\"2 hunter hunt"#;
        for cut in 0..output.len() {
            let mut pending = output[..cut].to_vec();
            let mut safe = secrets.redact_from(&mut pending, false);
            pending.extend(&output[cut..]);
            safe.extend(secrets.redact_from(&mut pending, true));
            assert_eq!(String::from_utf8(safe).unwrap(), format!("x {REDACTED} y {REDACTED} {REDACTED} hunt"));
        }
    }
}
