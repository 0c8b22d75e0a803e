//! What a value's name says about it.

use regex::RegexSet;
use serde_json::Value;

use crate::text::secrets::user_data;

/// The keys that give a neighbouring `value` its name, as `setting` does in an `ini_setting`.
pub const NAMING_KEYS: [&str; 7] = ["setting", "key", "variable", "name", "option", "directive", "parameter"];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Secrecy {
    /// Only what is found inside is secret.
    #[default]
    Open,
    UserData,
    Secret,
}

impl Secrecy {
    pub fn of_name(name: &str, names: &RegexSet) -> Self {
        if names.is_match(name) {
            Self::Secret
        } else if user_data::is_named_by(name) {
            Self::UserData
        } else {
            Self::Open
        }
    }

    /// The key after `mountpoints` is a folder, such as `/run/credentials/app.service`, and names no value.
    pub fn of_path<'a>(keys: impl IntoIterator<Item = &'a str>, names: &RegexSet) -> Self {
        let mut previous = "";
        let naming = keys.into_iter().filter(|key| std::mem::replace(&mut previous, key) != "mountpoints");
        naming.map(|key| Self::of_name(key, names)).max().unwrap_or_default()
    }

    /// Of a name or a path in a row.
    pub(super) fn of_json(name: &Value, names: &RegexSet) -> Self {
        match name {
            Value::String(name) => Self::of_name(name, names),
            Value::Array(path) => Self::of_path(path.iter().filter_map(Value::as_str), names),
            _ => Self::Open,
        }
    }

    /// Of a resource's property. One that is just called `value` has its name in the title.
    pub(super) fn of_property(property: &str, title: &str, names: &RegexSet) -> Self {
        Self::of_name(if property.eq_ignore_ascii_case("value") { title } else { property }, names)
    }
}
