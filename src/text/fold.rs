//! Long lists of host names, folded as ClusterShell does, and unfolded again.

use std::collections::{BTreeMap, HashSet};
use std::ops::RangeInclusive;

/// Padding included. A longer run of digits is part of the name, and `format!` panics on a huge width.
const MOST_DIGITS: usize = 20;

/// A name around the last number of its first label: what comes before, the number's width and what comes after.
type Shape<'a> = (&'a str, usize, &'a str);

fn split(name: &str) -> Option<(Shape<'_>, u64)> {
    let label = name.split('.').next()?;
    let end = label.rfind(|c: char| c.is_ascii_digit())? + 1;
    let prefix = label[..end].trim_end_matches(|c: char| c.is_ascii_digit());
    let number = name[prefix.len()..end].parse().ok().filter(|_| end - prefix.len() <= MOST_DIGITS)?;
    Some(((prefix, end - prefix.len(), &name[end..]), number))
}

/// `web01 web02 web03 web07` as `web[01-03,07]`, one entry for each family of names.
pub fn fold_names<'a>(names: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    let mut families: BTreeMap<Shape, Vec<u64>> = BTreeMap::new();
    let mut folded = Vec::new();
    for name in names {
        match split(name) {
            Some((shape, number)) => families.entry(shape).or_default().push(number),
            None => folded.push(name.to_owned()),
        }
    }
    for ((prefix, width, suffix), mut numbers) in families {
        numbers.sort_unstable();
        numbers.dedup();
        let range = |run: &[u64]| match run {
            [first, .., last] => format!("{first:0width$}-{last:0width$}"),
            _ => format!("{:0width$}", run[0]),
        };
        let ranges = numbers.chunk_by(|a, b| b - a == 1).map(range).collect::<Vec<_>>().join(",");
        let (open, close) = if numbers.len() > 1 { ("[", "]") } else { ("", "") };
        folded.push(format!("{prefix}{open}{ranges}{close}{suffix}"));
    }
    folded.sort_by(|a, b| super::natural_order(a, b));
    folded
}

/// A name as [`fold_names`] writes it.
pub struct Folded<'a> {
    prefix: &'a str,
    /// Each with the width that its numbers are padded to.
    ranges: Vec<(RangeInclusive<u64>, usize)>,
    suffix: &'a str,
}

impl<'a> Folded<'a> {
    /// `None` for what folding never writes, which leaves `web0[12]`, `web[1-35]` and `web[0-9]*` to be globs.
    pub fn parse(word: &'a str) -> Option<Self> {
        let (prefix, rest) = word.split_once('[')?;
        let (list, suffix) = rest.split_once(']')?;
        let has_wildcard = [prefix, suffix].iter().any(|part| part.contains(['*', '?', '[', ']', '{', '}']));
        if has_wildcard || !list.contains([',', '-']) {
            return None;
        }
        let number =
            |text: &str| text.parse::<u64>().ok().filter(|_| !text.starts_with('+') && text.len() <= MOST_DIGITS);
        let range = |text: &str| {
            let (first, last) = text.split_once('-').unwrap_or((text, text));
            let range = number(first)?..=number(last)?;
            (first.len() == last.len() && !range.is_empty()).then_some((range, first.len()))
        };
        Some(Self { prefix, ranges: list.split(',').map(range).collect::<Option<_>>()?, suffix })
    }

    /// `web[1-3]` reads as well as a glob's class of characters.
    pub fn may_be_glob(&self) -> bool {
        matches!(self.ranges[..], [(_, 1)])
    }

    /// How many names there are, without making them.
    pub fn count(&self) -> u64 {
        self.ranges
            .iter()
            .map(|(range, _)| (range.end() - range.start()).saturating_add(1))
            .fold(0, u64::saturating_add)
    }

    pub fn names(&self) -> impl Iterator<Item = String> {
        let prefix = self.prefix;
        let suffix = self.suffix;
        self.ranges
            .iter()
            .cloned()
            .flat_map(move |(range, width)| range.map(move |number| format!("{prefix}{number:0width$}{suffix}")))
    }
}

/// The folded names in a list's filter. A row must have one of them.
pub struct ListedNames(HashSet<String>);

impl ListedNames {
    /// Beyond any fleet, so that a slip of the finger cannot fill the memory.
    const MOST: usize = 200_000;

    /// Also gives the other words. A plain name counts as one of the list where a comma ties it to that.
    pub fn take_from(filter: &str) -> (Option<Self>, Vec<&str>) {
        let words: Vec<&str> = filter.split_whitespace().filter(|&word| word != "!").collect();
        let folded = |word| Folded::parse(str::trim_end_matches(word, ',')).filter(|_| !word.starts_with('!'));
        if !words.iter().any(|word| folded(word).is_some()) {
            return (None, words);
        }
        let mut names = HashSet::new();
        let mut others = Vec::new();
        for (at, &word) in words.iter().enumerate() {
            match folded(word) {
                Some(folded) => names.extend(folded.names().take(Self::MOST.saturating_sub(names.len()))),
                None if word.ends_with(',') || words[..at].last().is_some_and(|before| before.ends_with(',')) => {
                    names.insert(word.trim_end_matches(',').to_owned());
                }
                None => others.push(word),
            }
        }
        (Some(Self(names)), others)
    }

    /// Whether a cell is one of the names, or a certname with one as its first label.
    pub fn has(&self, cell: &str) -> bool {
        self.0.contains(cell) || cell.split_once('.').is_some_and(|(label, _)| self.0.contains(label))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;

    use super::Folded;

    proptest! {
        #![proptest_config(crate::seeded::cases(1_000))]

        #[test]
        fn any_names_unfold_to_themselves(
            names in prop::collection::btree_set(r"(web|db-|a1b)[019]{0,3}x?(\.dc[12])?", 0..30),
        ) {
            let mut unfolded = BTreeSet::new();
            for word in super::fold_names(names.iter().map(String::as_str)) {
                match Folded::parse(&word) {
                    Some(folded) => unfolded.extend(folded.names()),
                    None => unfolded.extend([word.clone()]),
                }
            }
            prop_assert_eq!(unfolded, names);
        }

        #[test]
        fn a_folded_name_has_as_many_names_as_it_counts(word in r"[aé*]?\[([0-9]{1,2}[-,+]?){1,3}\][.b\]]?") {
            if let Some(folded) = Folded::parse(&word).filter(|folded| folded.count() < 10_000) {
                prop_assert_eq!(folded.names().count() as u64, folded.count());
            }
        }
    }

    #[test]
    fn a_number_padded_beyond_reason_is_only_text() {
        let zeros = "0".repeat(70_000);
        assert!(Folded::parse(&format!("web[{zeros}1,2]")).is_none());
        assert_eq!(super::fold_names([&*format!("web{zeros}1")]), [format!("web{zeros}1")]);
    }

    #[test]
    fn a_folded_name_unfolds_to_what_was_folded() {
        let names = ["web008.dc1", "web009.dc1", "web010.dc1", "web120.dc1"];
        let words = super::fold_names(names);
        let folded = Folded::parse(&words[0]).unwrap();
        assert_eq!(folded.names().collect::<Vec<_>>(), names);
        assert_eq!((folded.count(), folded.may_be_glob()), (4, false));
    }

    #[test]
    fn globs_and_addresses_are_not_folded_names() {
        for word in ["web0[12]", "web[1-35]", "web[0-9]*", "web[a-c]", "web[3-1]", "web[1,]", "w[1-2][3-4]", "[::1]:22"]
        {
            assert!(Folded::parse(word).is_none(), "{word}");
        }
    }

    #[test]
    fn runs_of_numbers_fold_within_a_family() {
        let names = ["web03.dc1", "web01.dc1", "web02.dc1", "web07.dc1", "web01.dc2", "puppet", "db9"];
        assert_eq!(super::fold_names(names), ["db9", "puppet", "web01.dc2", "web[01-03,07].dc1"]);
    }
}
