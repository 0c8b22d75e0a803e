//! Long lists of host names, folded as ClusterShell does.

use std::collections::BTreeMap;

/// A name around the last number of its first label: what comes before, the number's width and what comes after.
type Shape<'a> = (&'a str, usize, &'a str);

fn split(name: &str) -> Option<(Shape<'_>, u64)> {
    let label = name.split('.').next()?;
    let end = label.rfind(|c: char| c.is_ascii_digit())? + 1;
    let prefix = label[..end].trim_end_matches(|c: char| c.is_ascii_digit());
    let number = name[prefix.len()..end].parse().ok()?;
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

#[cfg(test)]
mod tests {
    #[test]
    fn runs_of_numbers_fold_within_a_family() {
        let names = ["web03.dc1", "web01.dc1", "web02.dc1", "web07.dc1", "web01.dc2", "puppet", "db9"];
        assert_eq!(super::fold_names(names), ["db9", "puppet", "web01.dc2", "web[01-03,07].dc1"]);
    }
}
