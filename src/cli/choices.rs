//! Flags whose value is one of an enum's variants. The enums themselves know nothing of clap.

use std::fmt::Display;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use strum::VariantArray;

/// A value parser that takes each variant by the name that it displays.
pub fn one_of<T>() -> impl TypedValueParser<Value = T>
where
    T: VariantArray + Display + Clone + Send + Sync + 'static,
{
    described(|_| None)
}

/// As [`one_of`], with a line of help for each variant that needs one.
pub fn described<T>(help: fn(&T) -> Option<&'static str>) -> impl TypedValueParser<Value = T>
where
    T: VariantArray + Display + Clone + Send + Sync + 'static,
{
    let possible = |variant: &T| {
        let value = PossibleValue::new(&*variant.to_string().leak());
        match help(variant) {
            Some(help) => value.help(help),
            None => value,
        }
    };
    PossibleValuesParser::new(T::VARIANTS.iter().map(possible)).try_map(|name| {
        let variant = T::VARIANTS.iter().find(|variant| variant.to_string().eq_ignore_ascii_case(&name));
        variant.cloned().ok_or("not one of the choices")
    })
}
