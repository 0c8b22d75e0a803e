//! Whether a value sets a group of nodes apart from the rest.

use std::sync::Arc;

use indexmap::IndexSet;
use serde_json::Value;

use crate::source::queries::tally;

/// The names that several properties share.
pub type Population = Arc<IndexSet<String>>;

/// One property, by node. Each distinct value is kept once, since a large fleet has few.
pub struct AttributeValues {
    nodes: Population,
    distinct: IndexSet<Value>,
    /// For each node, a position in `distinct`.
    positions: Vec<usize>,
}

impl AttributeValues {
    /// Null for every node.
    pub fn new(nodes: &Population) -> Self {
        Self { nodes: nodes.clone(), distinct: [Value::Null].into(), positions: vec![0; nodes.len()] }
    }

    /// Ignores a node outside the population.
    pub fn set(&mut self, name: &str, value: Value) {
        if let Some(node) = self.nodes.get_index_of(name) {
            self.positions[node] = self.distinct.insert_full(value).0;
        }
    }

    fn get(&self, name: &str) -> Option<&Value> {
        Some(&self.distinct[self.positions[self.nodes.get_index_of(name)?]])
    }
}

#[derive(Clone, Copy)]
pub struct Share {
    some: usize,
    of: usize,
}

impl Share {
    pub fn ratio(self) -> f64 {
        self.some as f64 / self.of.max(1) as f64
    }
}

/// How often a value occurs inside a group, and in the rest.
pub struct Contrast<'a> {
    pub value: &'a Value,
    pub inside: Share,
    pub rest: Share,
}

impl<'a> Contrast<'a> {
    /// For the value that best sets the group apart, if any is promising.
    pub fn of(values: &'a AttributeValues, inside: &[&str], rest: &[&str]) -> Option<Self> {
        let known = inside.iter().filter_map(|&name| values.get(name)).filter(|value| !value.is_null());
        let contrast = |(value, some)| {
            let elsewhere = rest.iter().filter(|&&name| values.get(name) == Some(value)).count();
            Self { value, inside: Share { some, of: inside.len() }, rest: Share { some: elsewhere, of: rest.len() } }
        };
        // No third value can be common enough.
        let commonest = tally(known).into_iter().take(2).map(contrast);
        commonest.filter(Self::is_promising).max_by(|a, b| a.gap().total_cmp(&b.gap()))
    }

    pub fn gap(&self) -> f64 {
        self.inside.ratio() - self.rest.ratio()
    }

    /// Facts that say the same thing, such as `os.name` and `os.distro.id`, have the same counts.
    pub fn counts(&self) -> (usize, usize) {
        (self.inside.some, self.rest.some)
    }

    fn is_promising(&self) -> bool {
        self.inside.some >= 2 && self.rest.of > 0 && self.inside.ratio() >= 0.4 && self.gap() >= 0.2
    }

    /// Beyond chance, by a two-proportion z-test: three nodes often share something.
    pub fn is_telling(&self) -> bool {
        let pooled = Share { some: self.inside.some + self.rest.some, of: self.inside.of + self.rest.of }.ratio();
        let variance = pooled * (1.0 - pooled) * (1.0 / self.inside.of as f64 + 1.0 / self.rest.of as f64);
        self.gap() >= 3.0 * variance.sqrt()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_telling_value_need_not_be_the_commonest() {
        let names: Population = Arc::new((0..200).map(|number| number.to_string()).collect());
        let mut values = AttributeValues::new(&names);
        for n in 0..200 {
            values.set(&n.to_string(), if n < 45 { "staging" } else { "production" }.into());
        }
        let names: Vec<&str> = names.iter().map(String::as_str).collect();
        let contrast = Contrast::of(&values, &names[..100], &names[100..]).unwrap();
        assert_eq!((contrast.value.as_str(), contrast.counts()), (Some("staging"), (45, 0)));
        assert!(contrast.is_telling());
    }
}
