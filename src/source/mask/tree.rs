//! Finds the secrets in a value's JSON text.
//!
//! It hops from string to string, which is far cheaper than building a tree of every node's facts.

use std::borrow::Cow;

use regex::RegexSet;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Deserializer, Result, from_str};

use super::{MASK, NAMING_KEYS, Secrecy, mask_text};
use crate::text::secrets;

pub(super) struct TreeSearch<'a, 'n> {
    pub names: &'n RegexSet,
    /// Parts of the row, each with the JSON that takes its place.
    found: Vec<(&'a str, String)>,
}

/// What has been seen of an object that may be a name with its value, as `{"setting": "password", "value": "x"}` is.
#[derive(Default)]
struct Pair<'a> {
    name: Option<&'a str>,
    value: Option<&'a str>,
}

impl<'a, 'n> TreeSearch<'a, 'n> {
    pub fn new(names: &'n RegexSet) -> Self {
        Self { names, found: Vec::new() }
    }

    /// Null stays, so that a missing fact is not mistaken for a secret one. True and false are switches.
    pub fn value(&mut self, value: &'a RawValue, secrecy: Secrecy) -> Result<()> {
        match value.get() {
            "null" | "true" | "false" => Ok(()),
            json if json.starts_with('"') => self.string(json, secrecy),
            json if secrecy == Secrecy::Open => self.tree(json),
            json => {
                self.found.push((json, serde_json::to_string(MASK)?));
                Ok(())
            }
        }
    }

    /// A resource's title names its parameter `value`.
    pub fn parameters(&mut self, parameters: &'a RawValue, of_title: Secrecy) -> Result<()> {
        #[derive(Deserialize)]
        struct Parameters<'a> {
            #[serde(borrow)]
            value: Option<&'a RawValue>,
        }
        if of_title != Secrecy::Open
            && let Ok(Parameters { value: Some(value) }) = from_str(parameters.get())
        {
            self.value(value, of_title)?;
        }
        self.value(parameters, Secrecy::Open)
    }

    /// Looks inside each string, and takes no key for a name.
    pub fn texts(&mut self, value: &'a RawValue) -> Result<()> {
        let mut json = value.get();
        while let Some((_, string, rest)) = next_string(json) {
            self.string(string, Secrecy::Open)?;
            json = rest;
        }
        Ok(())
    }

    fn string(&mut self, json: &'a str, secrecy: Secrecy) -> Result<()> {
        if secrecy == Secrecy::Open && !secrets::may_hold_one(json) {
            return Ok(());
        }
        if let Cow::Owned(masked) = mask_text(&decoded(json)?, secrecy, self.names) {
            self.found.push((json, serde_json::to_string(&masked)?));
        }
        Ok(())
    }

    fn tree(&mut self, mut json: &'a str) -> Result<()> {
        let mut open_objects: Vec<Pair> = Vec::new();
        let mut previous = "";
        while let Some((between, string, rest)) = next_string(json) {
            self.follow_braces(between, &mut open_objects)?;
            json = rest;
            let Some(rest) = rest.trim_ascii_start().strip_prefix(':').map(str::trim_ascii_start) else {
                let follows_flag = between.trim_ascii() == "," && secrets::is_secret_flag(previous, self.names);
                previous = string.trim_matches('"');
                let is_secret = follows_flag && !previous.starts_with('-');
                self.string(string, if is_secret { Secrecy::Secret } else { Secrecy::Open })?;
                continue;
            };
            previous = "";
            let key = decoded(string)?;
            let secrecy = Secrecy::of_name(&key, self.names);
            if secrecy != Secrecy::Open {
                let value = first_value(rest)?;
                if !(key.starts_with('/') && is_mount(value)) {
                    self.value(value, secrecy)?;
                    json = &rest[value.get().len()..];
                }
            } else if let Some(pair) = open_objects.last_mut() {
                if key.eq_ignore_ascii_case("value") {
                    pair.value = Some(rest);
                } else if NAMING_KEYS.iter().any(|naming| key.eq_ignore_ascii_case(naming)) && rest.starts_with('"') {
                    let name = next_string(rest).map(|(_, name, _)| name.trim_matches('"'));
                    pair.name = pair.name.or(name.filter(|name| self.names.is_match(name)));
                }
            }
        }
        self.follow_braces(json, &mut open_objects)
    }

    /// `between` holds no string.
    fn follow_braces(&mut self, between: &str, open_objects: &mut Vec<Pair<'a>>) -> Result<()> {
        for byte in between.bytes() {
            if byte == b'{' {
                open_objects.push(Pair::default());
            } else if byte == b'}'
                && let Some(Pair { name: Some(_), value: Some(json) }) = open_objects.pop()
            {
                self.value(first_value(json)?, Secrecy::Secret)?;
            }
        }
        Ok(())
    }

    pub fn overwrite(mut self, row: &'a str) -> Cow<'a, str> {
        if self.found.is_empty() {
            return row.into();
        }
        // A value that was masked whole may have been searched too. Its mask is the shorter, and comes first.
        self.found.sort_by_key(|(secret, replacement)| (secret.as_ptr(), replacement.len()));
        let mut masked = String::with_capacity(row.len());
        let mut copied = 0;
        for (secret, replacement) in &self.found {
            let start = secret.as_ptr().addr() - row.as_ptr().addr();
            if start >= copied {
                masked.extend([&row[copied..start], replacement]);
                copied = start + secret.len();
            }
        }
        (masked + &row[copied..]).into()
    }
}

/// The first string in JSON text, with its quotes, and what stands before and after it.
fn next_string(json: &str) -> Option<(&str, &str, &str)> {
    let bytes = json.as_bytes();
    let start = bytes.iter().position(|&byte| byte == b'"')?;
    let mut end = start + 1;
    loop {
        end += memchr::memchr2(b'"', b'\\', bytes.get(end..)?)?;
        if bytes[end] == b'"' {
            return Some((&json[..start], &json[start..=end], &json[end + 1..]));
        }
        end += 2;
    }
}

fn decoded(string: &str) -> Result<Cow<'_, str>> {
    Ok(if string.contains('\\') { Cow::Owned(from_str(string)?) } else { string.trim_matches('"').into() })
}

fn first_value(json: &str) -> Result<&RawValue> {
    <&RawValue>::deserialize(&mut Deserializer::from_str(json))
}

/// Facter lists mounts by their folders, of which systemd and Kubernetes name some after credentials and secrets.
fn is_mount(value: &RawValue) -> bool {
    value.get().starts_with('{') && value.get().contains("\"filesystem\"")
}
