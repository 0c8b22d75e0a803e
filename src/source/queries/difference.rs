//! Where two nodes differ.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::text::natural_order;

/// `None` is absence, which is not the same as null.
#[derive(Clone, Debug, PartialEq)]
pub struct Difference {
    pub what: String,
    pub left: Option<Value>,
    pub right: Option<Value>,
}

impl Difference {
    /// In natural order.
    pub(super) fn between(mut left: BTreeMap<String, Value>, mut right: BTreeMap<String, Value>) -> Vec<Self> {
        let names: BTreeSet<String> = left.keys().chain(right.keys()).cloned().collect();
        let pairs = names.into_iter().map(|what| Self { left: left.remove(&what), right: right.remove(&what), what });
        let mut differences: Vec<Self> = pairs.filter(|pair| pair.left != pair.right).collect();
        differences.sort_by(|a, b| natural_order(&a.what, &b.what));
        differences
    }
}
