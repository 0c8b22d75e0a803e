//! What a piece of text means. The console's theme decides how each tone looks.

use serde::Deserialize;
use strum::EnumCount;

use crate::model::Status;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize, EnumCount)]
#[serde(rename_all = "snake_case")]
pub enum Tone {
    #[default]
    Text,
    Dim,
    Accent,
    Title,
    Border,
    /// The header and the footer.
    Bar,
    Selected,
    Marked,
    Matched,
    Key,
    Good,
    Warning,
    Error,
    Failed,
    Unreported,
    Noop,
    Changed,
    Unchanged,
    Keyword,
    Field,
    String,
    Number,
}

impl Tone {
    /// A status is a symbol and a word as well as a colour.
    pub fn of_status(status: Status) -> (&'static str, Self) {
        match status {
            Status::Failed => ("✗", Self::Failed),
            Status::Unreported => ("○", Self::Unreported),
            Status::Noop => ("◐", Self::Noop),
            Status::Changed => ("●", Self::Changed),
            Status::Unchanged => ("✓", Self::Unchanged),
        }
    }
}
