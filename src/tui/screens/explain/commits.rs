//! The commits that may be behind a failure, for the pages of a cause and of a node.

use crate::impact::Suspects;
use crate::problem::Result;
use crate::tui::{Console, Rich, Tone, dialogs};

/// For a page's heading. Where they are not known it says why, and what to set.
pub fn line(found: &Result<Suspects>) -> Rich {
    match found {
        Ok(suspects) => Rich::new(suspects.outline(), Tone::Accent),
        Err(problem) => Rich::new(format!("not known: {}", problem.to_string().replace('\n', ". ")), Tone::Dim),
    }
}

pub fn open(found: &Result<Suspects>, console: &mut Console) {
    match found {
        Ok(suspects) => {
            console.open(dialogs::text_page("Commits", Rich::lines_with_diff(&suspects.lines().join("\n"), Tone::Text)))
        }
        Err(problem) => console.complain(problem.clone().within("the commits are not known")),
    }
}
