//! What must hold of any type expression.

use proptest::prelude::*;
use serde_json::{Value, json};

use super::types::PuppetType;

/// A type, a value that it takes, and one that it does not.
fn typed_values() -> impl Strategy<Value = (String, Value, Value)> {
    let simple = prop_oneof![
        (-99..99_i64).prop_map(|most| (format!("Integer[default, {most}]"), json!(most), json!(most + 1))),
        "[a-z ,\\]]{1,6}".prop_map(|word| (format!("Enum['{word}']"), json!(word), json!(format!("{word}x")))),
        (1..9_usize).prop_map(|least| (
            format!("String[{least}]"),
            json!("é".repeat(least)),
            json!("é".repeat(least - 1))
        )),
    ];
    simple.prop_recursive(5, 5, 1, |inner| {
        (inner, 0..5).prop_map(|((name, good, bad), wrapper)| match wrapper {
            0 => (format!("Array[{name}]"), json!([good]), json!([good, bad])),
            1 => (format!("Hash[String, {name}]"), json!({"k": good}), json!({"k": bad})),
            2 => (format!("Struct[{{ k => {name} }}]"), json!({"k": good}), json!({"k": bad})),
            3 => (format!("Variant[Boolean, # either\n {name},]"), good, bad),
            _ => (format!("Optional[{name}]"), good, bad),
        })
    })
}

proptest! {
    #![proptest_config(crate::seeded::cases(2_000))]

    #[test]
    fn a_nested_type_takes_its_values_and_no_others((name, good, bad) in typed_values()) {
        let kind = PuppetType::parse(&name, &|_| None).unwrap();
        prop_assert!(kind.accepts(&good));
        prop_assert!(!kind.accepts(&bad));
    }

    #[test]
    fn any_text_is_a_type_or_is_explained(text in r"(Struct|Tuple|Enum|Optional|=>|[\[\]{},'/\\1é#]){0,9}") {
        match PuppetType::parse(&text, &|_| None) {
            Ok(kind) => _ = kind.accepts(&json!([1])),
            Err(why) => prop_assert!(!why.is_empty()),
        }
    }
}
