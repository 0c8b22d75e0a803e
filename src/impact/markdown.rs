//! A preview as Markdown, for a pull request. Names and values stay text, inside code spans and blocks.

use super::Impact;
use super::result::cut_diff;
use crate::text::{self, count_of};

/// Hosts cut a comment at about 65,000 characters.
const MOST_DETAIL_LINES: usize = 60;
const LONGEST_NAMES: usize = 600;

impl Impact {
    pub fn to_markdown(&self) -> String {
        let names = |nodes: &[String]| {
            span(&text::fit(&text::fold_names(nodes.iter().map(String::as_str)).join(", "), LONGEST_NAMES))
        };
        let mut parts =
            vec![format!("## Impact of {} → {}", span(&self.from), span(&self.to)), format!("{}.", self.outline())];
        for group in &self.groups {
            parts.extend([format!("### {}", group.size()), names(&group.nodes)]);
            parts.extend(
                group.error.iter().flat_map(|error| ["**They no longer compile:**".into(), block("text", error)]),
            );
            for change in &group.changes {
                let place = change.place().map(|place| format!(", from {}", span(&place))).unwrap_or_default();
                parts.push(format!("{}{place}", span(&change.brief())));
                let mut details = change.details();
                cut_diff(&mut details, MOST_DETAIL_LINES);
                parts.extend((!details.is_empty()).then(|| block("diff", &details.join("\n"))));
            }
            parts.extend(group.unknown.iter().map(|why| format!("There may be more: {}", span(why))));
        }
        for (why, nodes) in &self.unknown {
            parts.extend([format!("### {}: unknown", count_of(nodes.len(), "node")), names(nodes), block("text", why)]);
        }
        parts.extend(self.notes.iter().map(|note| format!("Note: {}", span(note))));
        parts.join("\n\n")
    }
}

/// Longer than any run of backticks in `text`.
fn fence(text: &str, least: usize) -> String {
    "`".repeat(text.split(|c| c != '`').map(str::len).max().unwrap_or(0).max(least - 1) + 1)
}

fn span(text: &str) -> String {
    let text = text::safe_line(text);
    let fence = fence(&text, 1);
    let gap = if text.contains('`') { " " } else { "" };
    format!("{fence}{gap}{text}{gap}{fence}")
}

fn block(language: &str, text: &str) -> String {
    let fence = fence(text, 3);
    format!("{fence}{language}\n{}\n{fence}", text::safe_block(text))
}
