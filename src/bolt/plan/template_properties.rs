//! What must hold of any value in a plan.

use proptest::prelude::*;
use serde_json::{Value, json};

use super::template::Template;
use crate::yaml::{Style, YamlContent, YamlNode};

/// The text in that style, with `value` as the parameter `n`. `None` if it is refused.
fn filled(text: &str, style: Style, value: &str) -> Option<Value> {
    let node = YamlNode { line: 1, content: YamlContent::Scalar(text.into(), style) };
    Some(Template::read(&node).ok()?.fill(json!({"n": value}).as_object()?))
}

const NOISE: &str = r"(\.unwrap|::|[${}n é]){0,8}";

proptest! {
    #![proptest_config(crate::seeded::cases(2_000))]

    #[test]
    fn a_parameter_goes_in_once_and_is_never_read_as_a_template(
        before in "[a-z {}é]{0,4}",
        after in "( [a-z {}é]{0,4})?",
        spelling in prop::sample::select(&["$n", "${n}", "${ $n }"][..]),
        value in NOISE,
    ) {
        let text = format!("{before}{spelling}{after}");
        prop_assert_eq!(filled(&text, Style::DoubleQuoted, &value), Some(json!(format!("{before}{value}{after}"))));
    }

    #[test]
    fn single_quotes_keep_any_text_and_double_quotes_give_text_or_a_refusal(text in NOISE) {
        prop_assert_eq!(filled(&text, Style::SingleQuoted, "x"), Some(json!(text)));
        prop_assert!(filled(&text, Style::DoubleQuoted, "x").is_none_or(|value| value.is_string()));
    }
}
