//! Finds the secrets in a value's JSON text.
//!
//! It hops from string to string, which is far cheaper than building a tree of every node's facts.

use std::borrow::Cow;

use regex::RegexSet;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Deserializer, Result, from_str};

use super::{MASK, NAMING_KEYS, Secrecy, mask_text};
use crate::text::secrets::{self, Hint};

pub(super) struct TreeSearch<'a, 'n> {
    row: &'a str,
    pub names: &'n RegexSet,
    hint: &'n Hint,
    /// From where the row was last searched for a hint, and where the first one ended.
    searched: Option<(usize, usize)>,
    /// Parts of the row, each with the JSON that takes its place.
    found: Vec<(&'a str, String)>,
}

/// What has been seen of an object that may be a name with its value, as `{"setting": "password", "value": "x"}` is.
#[derive(Default)]
struct Pair<'a> {
    has_secret_name: bool,
    value: Option<&'a str>,
}

impl<'a, 'n> TreeSearch<'a, 'n> {
    pub fn new(row: &'a str, names: &'n RegexSet, hint: &'n Hint) -> Self {
        Self { row, names, hint, searched: None, found: Vec::new() }
    }

    /// False if this part of the row holds no secret, and names none.
    pub fn has_hint(&mut self, part: &'a str) -> bool {
        let start = part.as_ptr().addr() - self.row.as_ptr().addr();
        let end = match self.searched {
            Some((from, end)) if from <= start && start < end => end,
            _ => self.searched.insert((start, self.hint.end_from(self.row, start).unwrap_or(usize::MAX))).1,
        };
        end <= start + part.len()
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
        while self.has_hint(json)
            && let Some((_, string, rest)) = next_string(json)
        {
            self.string(string, Secrecy::Open)?;
            json = rest;
        }
        Ok(())
    }

    fn string(&mut self, json: &'a str, secrecy: Secrecy) -> Result<()> {
        if secrecy == Secrecy::Open && !self.has_hint(json) {
            return Ok(());
        }
        let text = decoded(json)?;
        // The hint may have been no more than an escape.
        if secrecy == Secrecy::Open && self.hint.end_from(&text, 0).is_none() {
            return Ok(());
        }
        if let Cow::Owned(masked) = mask_text(&text, secrecy, self.names) {
            self.found.push((json, serde_json::to_string(&masked)?));
        }
        Ok(())
    }

    fn tree(&mut self, mut json: &'a str) -> Result<()> {
        if !self.has_hint(json) {
            return Ok(());
        }
        let mut open_objects: Vec<Pair> = Vec::new();
        let mut key = "";
        let mut follows_flag = false;
        while let Some((between, string, rest)) = next_string(json) {
            self.follow_braces(between, &mut open_objects)?;
            json = rest;
            let inside = &string[1..string.len() - 1];
            let is_flags_value = std::mem::take(&mut follows_flag) && between.trim_ascii() == ",";
            if let Some(value) = rest.trim_ascii_start().strip_prefix(':') {
                key = inside;
                if let Some(pair) = open_objects.last_mut().filter(|_| key.eq_ignore_ascii_case("value")) {
                    pair.value = Some(value);
                }
                if self.has_hint(string) {
                    json = self.under_key(string, value.trim_ascii_start())?;
                }
            } else if is_flags_value && !inside.starts_with('-') {
                self.string(string, Secrecy::Secret)?;
            } else if self.has_hint(string) {
                self.string(string, Secrecy::Open)?;
                follows_flag = secrets::is_secret_flag(inside, self.names);
                let is_name = matches!(between.trim_ascii(), ":" | "")
                    && NAMING_KEYS.iter().any(|naming| key.eq_ignore_ascii_case(naming));
                if let Some(pair) = open_objects.last_mut().filter(|_| is_name && self.names.is_match(inside)) {
                    pair.has_secret_name = true;
                }
            }
        }
        self.follow_braces(json, &mut open_objects)
    }

    /// Masks the value that `json` starts with, if its key asks for that. Gives what is left to search.
    fn under_key(&mut self, key: &'a str, json: &'a str) -> Result<&'a str> {
        let key = decoded(key)?;
        let secrecy = Secrecy::of_name(&key, self.names);
        if secrecy == Secrecy::Open {
            return Ok(json);
        }
        let value = first_value(json)?;
        if key.starts_with('/') && is_mount(value) {
            return Ok(json);
        }
        self.value(value, secrecy)?;
        Ok(&json[value.get().len()..])
    }

    /// `between` holds no string.
    fn follow_braces(&mut self, between: &str, open_objects: &mut Vec<Pair<'a>>) -> Result<()> {
        for byte in between.bytes() {
            if byte == b'{' {
                open_objects.push(Pair::default());
            } else if byte == b'}'
                && let Some(Pair { has_secret_name: true, value: Some(json) }) = open_objects.pop()
            {
                self.value(first_value(json)?, Secrecy::Secret)?;
            }
        }
        Ok(())
    }

    pub fn overwrite(mut self) -> Cow<'a, str> {
        let row = self.row;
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
