//! Fact paths and values from the source, to offer while people type.
//!
//! Start at [`FactPaths`] for paths and [`values`](fn@values) for values. [`best`] ranks either against what is typed.

mod paths;
mod values;

pub use paths::{FactPaths, SuggestedPath};
pub use values::{CountedValue, subject_values, values};

/// The best `most` of the items whose lower-case `key` matches what was typed. Equally good ones keep their order.
///
/// It takes one pass and sorts nothing, because it runs on each keystroke over as many as 100,000 paths.
pub fn best<T>(items: impl IntoIterator<Item = T>, key: impl Fn(&T) -> &str, typed: &str, most: usize) -> Vec<T> {
    let typed = typed.to_lowercase();
    let words: Vec<&str> = typed.split([' ', '.']).filter(|word| !word.is_empty()).collect();
    let mut tiers: [Vec<T>; 5] = Default::default();
    for item in items {
        if let Some(tier) = closeness(key(&item), &typed, &words).filter(|tier| tiers[*tier].len() < most) {
            tiers[tier].push(item);
        }
    }
    tiers.into_iter().flatten().take(most).collect()
}

fn closeness(key: &str, typed: &str, words: &[&str]) -> Option<usize> {
    if key.starts_with(typed) {
        return Some(usize::from(key.len() > typed.len()));
    }
    // Each word must follow the one before: `os maj` finds os.release.major.
    words.iter().try_fold(key, |rest, word| Some(&rest[rest.find(word)? + word.len()..]))?;
    Some(match key.rfind(typed) {
        Some(at) if key[..at].ends_with(['.', ':', '_']) => 2,
        Some(_) => 3,
        None => 4,
    })
}
