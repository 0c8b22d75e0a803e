//! Cloud user data: a script or a settings file for a machine's first boot, where secrets come in any form.
//!
//! Only its outline is shown: of each line, the name that it sets or else its first word.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

pub(super) const NAMES: [&str; 7] =
    ["userdata", "user_data", "user-data", "customdata", "custom_data", "startup-script", "vendor-data"];

/// A line's outline, and the rest. A line of one word has no outline, since it may be a key or base64.
static LINE: LazyLock<Regex> = LazyLock::new(|| {
    let whole = r"(?:\#!.*|\#cloud-config|[\w.-]{1,40}:|then|else|fi|do|done)\r?$";
    let outline = r"(?:export +)?[\w.-]{1,40}(?:=|:[ \t]*)|[\w./-]{1,40}[ \t]+";
    let line = format!(r"(?m)^[ \t]*(?:- +)?(?:{whole}|(?:{outline})?(?<rest>[^\s=][^\r\n]*))");
    Regex::new(&line).expect("the pattern is valid")
});

pub fn is_named_by(name: &str) -> bool {
    let ends_with = |end: &&str| name.as_bytes()[name.len() - end.len()..].eq_ignore_ascii_case(end.as_bytes());
    NAMES.iter().filter(|end| end.len() <= name.len()).any(ends_with)
}

/// Where all but the outline is, in order.
pub fn find(text: &str) -> Vec<Range<usize>> {
    LINE.captures_iter(text).filter_map(|line| line.name("rest")).map(|rest| rest.range()).collect()
}
