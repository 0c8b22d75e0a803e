//! Finds the secrets inside a text, such as a command, a file, a diff or an error.
//!
//! Start at [`find`]. `named.rs` finds values that stand behind a secret name, and `forms.rs` those that their shape
//! or their program gives away. Cloud user data may hold anything, and has its own rule in `user_data.rs`.
//! A [`Hint`] spares most text the search.

mod forms;
mod hint;
mod named;
pub mod user_data;

use std::ops::Range;

use regex::RegexSet;

pub use hint::Hint;
pub use named::{holds_secret, is_secret_flag};

use super::url_password;

/// Where the secrets are, in order and apart from each other. `names` matches the names whose values are secret.
pub fn find(text: &str, names: &RegexSet) -> Vec<Range<usize>> {
    let mut found = url_password::find(text);
    found.extend(named::find(text, names));
    found.extend(forms::find(text));
    found.retain(|secret| !is_no_secret(&text[secret.clone()]));
    found.sort_by_key(|secret| secret.start);
    found.dedup_by(|next, kept| {
        let overlaps = next.start <= kept.end;
        if overlaps {
            kept.end = kept.end.max(next.end);
        }
        overlaps
    });
    found
}

/// A switch, a variable or template that stands for the secret, or one that is hidden already.
fn is_no_secret(value: &str) -> bool {
    const SWITCHES: [&str; 10] = ["", "true", "false", "yes", "no", "on", "off", "null", "none", "undef"];
    const STAND_INS: [&str; 9] = ["${", "$(", "%{", "{{", "<%", "[masked]", "[redacted]", "[encrypted", "ENC["];
    let is_variable = value
        .strip_prefix('$')
        .is_some_and(|name| !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_'));
    is_variable
        || SWITCHES.iter().any(|switch| value.eq_ignore_ascii_case(switch))
        || STAND_INS.iter().any(|start| value.starts_with(start))
}
