//! The types that Ruby's YAML library gives unquoted scalars.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Number, Value};

static INTEGER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^[-+]?(0b[01_,]+|0[0-7_,]+|0|[1-9]([0-9]|[,_][0-9])*|0x[0-9a-fA-F_,]+)$").expect("a valid pattern")
});
static FLOAT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^[-+]?([0-9][0-9_,]*)?\.[0-9]*([eE][-+][0-9]+)?$").expect("a valid pattern"));
static BASE_SIXTY: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^[-+]?[0-9][0-9_]*(:[0-5]?[0-9]){1,2}(\.[0-9]*)?$").expect("a valid pattern"));

pub fn plain(text: &str) -> Value {
    let is_any = |words: &[&str]| words.iter().any(|word| text.eq_ignore_ascii_case(word));
    if is_any(&["", "~", "null"]) {
        Value::Null
    } else if is_any(&["yes", "true", "on"]) {
        true.into()
    } else if is_any(&["no", "false", "off"]) {
        false.into()
    } else {
        number(text).map_or_else(|| text.into(), Value::Number)
    }
}

fn number(text: &str) -> Option<Number> {
    if !text.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c)) {
        return None;
    }
    let bare = text.replace([',', '_'], "");
    if BASE_SIXTY.is_match(text) {
        return base_sixty(&bare);
    }
    if !INTEGER.is_match(text) {
        return FLOAT.is_match(text).then(|| bare.parse().ok().and_then(Number::from_f64))?;
    }
    let (radix, digits) = match bare.trim_start_matches(['+', '-']) {
        digits if digits.starts_with("0b") => (2, &digits[2..]),
        digits if digits.starts_with("0x") => (16, &digits[2..]),
        digits if digits.starts_with('0') => (8, digits),
        digits => (10, digits),
    };
    let size = i128::from_str_radix(digits, radix).ok()?;
    Number::from_i128(if text.starts_with('-') { -size } else { size })
}

/// Ruby reads `22:30` as hours and minutes, and gives seconds.
fn base_sixty(text: &str) -> Option<Number> {
    let parts = text.split(':').zip([3600.0, 60.0, 1.0]);
    let seconds: f64 = parts.map(|(part, unit)| Some(part.parse::<f64>().ok()? * unit)).sum::<Option<_>>()?;
    if text.contains('.') { Number::from_f64(seconds) } else { Number::from_i128(seconds as i128) }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn unquoted_scalars_have_rubys_types() {
        let texts = ["0755", "0x1f", "1,000", "-3", "1.5", "1e3", "1.2.3", "Off", "~", "089", "."];
        let expected = json!([493, 31, 1000, -3, 1.5, "1e3", "1.2.3", false, null, "089", "."]);
        assert_eq!(json!(texts.map(super::plain)), expected);
    }
}
