//! One host under two names, such as `h` and `ssh://h:22`, or an inventory's name and its certname.

use std::collections::HashMap;

use indexmap::IndexMap;

use super::ResolvedTargets;
use crate::text;
use crate::transport::{Failure, Preview};

const MOST_NAMED: usize = 5;

impl ResolvedTargets {
    /// Keeps one target for each user, host, port and route, and gives back the previews of those that are kept.
    ///
    /// The one that the inventory defines is kept, since it has settings. Where it defines several, somebody meant it.
    pub fn fold_duplicates(&mut self, previews: Vec<Result<Preview, Failure>>) -> Vec<Result<Preview, Failure>> {
        let mut by_endpoint = IndexMap::<_, Vec<&str>>::new();
        for (target, preview) in self.targets.iter().zip(&previews) {
            if let Ok(preview) = preview {
                by_endpoint.entry(&preview.endpoint).or_default().push(&target.name);
            }
        }
        let mut kept_as = HashMap::new();
        let mut folded = Vec::new();
        let mut repeated = Vec::new();
        for names in by_endpoint.into_values().filter(|names| names.len() > 1) {
            let (defined, others): (Vec<&str>, Vec<&str>) =
                names.iter().partition(|name| self.defined.contains(**name));
            let kept = defined.first().unwrap_or(&names[0]);
            for name in others.into_iter().filter(|name| name != kept) {
                folded.push(format!("{name} is {kept}"));
                kept_as.insert(name.to_owned(), (*kept).to_owned());
            }
            if defined.len() > 1 {
                repeated.push(defined.join(" and "));
            }
        }
        if !folded.is_empty() {
            self.warnings.push(format!("the same host under another name runs once: {}", first_few(&folded)));
        }
        if !repeated.is_empty() {
            let names = first_few(&repeated);
            self.warnings
                .push(format!("the inventory defines the same host more than once, and it runs for each: {names}"));
        }
        for names in &mut self.members {
            *names = names.iter().map(|name| kept_as.get(name).unwrap_or(name).clone()).collect();
        }
        let pairs = std::mem::take(&mut self.targets).into_iter().zip(previews);
        let kept_previews;
        (self.targets, kept_previews) = pairs.filter(|(target, _)| !kept_as.contains_key(&target.name)).unzip();
        kept_previews
    }
}

fn first_few(items: &[String]) -> String {
    let named = items[..items.len().min(MOST_NAMED)].join("; ");
    match items.len().saturating_sub(MOST_NAMED) {
        0 => named,
        more => format!("{named}; and {} more", text::thousands(more)),
    }
}
