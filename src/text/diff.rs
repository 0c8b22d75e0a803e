//! The lines in which two texts differ.

use std::time::{Duration, Instant};

use similar::ChangeTag;
use similar::algorithms::{Capture, Compact, Replace, myers};
use similar::udiff::UnifiedHunkHeader;

const CONTEXT_LINES: usize = 3;
/// After this the diff is still right, but may be longer than it need be.
const PATIENCE: Duration = Duration::from_millis(500);

#[derive(Clone, Debug, PartialEq, Eq, strum::Display)]
pub enum DiffLine {
    /// Starts each group of changes, as in `@@ -11,2 +11,2 @@`.
    #[strum(to_string = "…")]
    Place(String),
    #[strum(to_string = "  {0}")]
    Same(String),
    #[strum(to_string = "- {0}")]
    Removed(String),
    #[strum(to_string = "+ {0}")]
    Added(String),
}

/// It calls the one algorithm by name, since `similar::TextDiff` would compile all of them into a megabyte of code.
pub fn diff(old: &str, new: &str) -> Vec<DiffLine> {
    let [old, new] = [old, new].map(|text| Vec::from_iter(text.split_terminator('\n')));
    let mut found = Compact::new(Replace::new(Capture::new()), &old, &new);
    let deadline = Some(Instant::now() + PATIENCE);
    let Ok(()) = myers::diff_deadline(&mut found, &old, 0..old.len(), &new, 0..new.len(), deadline);
    let mut lines = Vec::new();
    for hunk in found.into_inner().into_inner().into_grouped_ops(CONTEXT_LINES) {
        lines.push(DiffLine::Place(UnifiedHunkHeader::new(&hunk).to_string()));
        lines.extend(hunk.iter().flat_map(|op| op.iter_changes(&old, &new)).map(|change| match change.tag() {
            ChangeTag::Equal => DiffLine::Same(change.value().into()),
            ChangeTag::Delete => DiffLine::Removed(change.value().into()),
            ChangeTag::Insert => DiffLine::Added(change.value().into()),
        }));
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::DiffLine::{Added, Place, Removed, Same};
    use super::*;

    #[test]
    fn changes_come_with_their_place_and_three_lines_around_them() {
        let same = |line: &str| Same(line.into());
        let changed = [Removed("e".into()), Added("E".into())];
        let expected =
            [&[Place("@@ -2,5 +2,5 @@".into()), same("b"), same("c"), same("d")], &changed[..], &[same("f")]];
        assert_eq!(diff("a\nb\nc\nd\ne\nf\n", "a\nb\nc\nd\nE\nf\n"), expected.concat());
        assert_eq!(diff("a\n", "a\n"), []);
    }
}
