//! Counts of nodes by status, on one line.

use crate::model::Status;
use crate::text;
use crate::tui::{Rich, Tone};

/// `✗ 400 failed   ○ 600 unreported …`, closer together and then without words if `width` is short.
pub fn status_tiles(counts: &[(Status, usize)], width: u16) -> Rich {
    let line = |gap: &str, has_words: bool| {
        let tile = |&(status, count): &(Status, usize)| {
            let (symbol, tone) = Tone::of_status(status);
            let word = if has_words { format!(" {status}") } else { String::new() };
            Rich::new(format!("{symbol} {}{word}", text::thousands(count)), if count == 0 { Tone::Dim } else { tone })
        };
        Rich::join(counts.iter().map(tile), gap)
    };
    let fits = |line: &Rich| line.width() <= width.into();
    [line("   ", true), line(" ", true)].into_iter().find(fits).unwrap_or_else(|| line("  ", false))
}
