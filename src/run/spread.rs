//! Batches in which no two nodes share a fact's value, so that a cluster never loses two members at once.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap, VecDeque};
use std::sync::Arc;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Spread {
    pub fact: String,
    /// By the target's name. The journal does not keep them, so a resume asks again.
    #[serde(skip)]
    pub values: Arc<HashMap<String, String>>,
}

impl Spread {
    pub fn over(fact: String) -> Self {
        Self { fact, values: Arc::default() }
    }

    /// Positions in `names`. Nodes with no value might belong together, so they are kept apart too.
    pub(super) fn batches(&self, names: &[&str], canary: usize, size: usize) -> Vec<Vec<usize>> {
        let mut alike: IndexMap<Option<&String>, VecDeque<usize>> = IndexMap::new();
        for (position, name) in names.iter().enumerate() {
            alike.entry(self.values.get(*name)).or_default().push_back(position);
        }
        let first: Vec<usize> = alike.values_mut().take(canary).filter_map(VecDeque::pop_front).collect();
        let mut batches = Vec::from_iter(Some(first).filter(|canary| !canary.is_empty()));

        // The longest queues go first, which gives the fewest batches.
        let waiting = |nodes: VecDeque<usize>| (!nodes.is_empty()).then_some((nodes.len(), Reverse(nodes)));
        let mut queues: BinaryHeap<_> = alike.into_values().filter_map(waiting).collect();
        while !queues.is_empty() {
            let taken: Vec<_> = std::iter::from_fn(|| queues.pop()).take(size).collect();
            let mut batch = Vec::new();
            for (_, Reverse(mut nodes)) in taken {
                batch.extend(nodes.pop_front());
                queues.extend(waiting(nodes));
            }
            batch.sort_unstable();
            batches.push(batch);
        }
        batches
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded::cases(500))]

        #[test]
        fn each_node_goes_once_and_apart_from_its_like(
            values in prop::collection::vec(prop::option::of("[a-d]"), 0..30),
            canary in 0..4_usize,
            size in 1..8_usize,
        ) {
            let names: Vec<String> = (0..values.len()).map(|node| node.to_string()).collect();
            let known = names.iter().zip(&values).filter_map(|(name, value)| Some((name.clone(), value.clone()?)));
            let spread = Spread { fact: "rack".into(), values: Arc::new(known.collect()) };
            let batches = spread.batches(&Vec::from_iter(names.iter().map(String::as_str)), canary, size);
            for (number, batch) in batches.iter().enumerate() {
                let most = if number == 0 && canary > 0 { canary } else { size };
                prop_assert!((1..=most).contains(&batch.len()));
                prop_assert_eq!(batch.iter().map(|&node| &values[node]).collect::<HashSet<_>>().len(), batch.len());
            }
            let mut all = batches.concat();
            all.sort_unstable();
            prop_assert_eq!(all, Vec::from_iter(0..values.len()));
        }
    }
}
