//! Why a node has its classes, what a change would do to it, which commit broke it, and whether its machine exists.
//!
//! Start at [`destinations`], which names each page. `inquiry.rs` is how they all ask the classifier.

pub mod commits;
mod fleet;
mod impact;
mod inquiry;
mod lookup;
mod node;
mod terraform;

pub use self::lookup::keys;
use crate::classify::{Agreement, Caveats};
use crate::tui::{BoxedScreen, Destination, Rich, Screen, SharedState, Tone};

pub fn node(certname: &str) -> BoxedScreen {
    node::ClassesPage::new(certname).boxed()
}

pub fn destinations(_: &SharedState) -> Vec<Destination> {
    vec![
        Destination::page("classification", "Intended against applied classes", fleet::classification),
        Destination::page("hiera files", "The nodes that each data file affects", fleet::data_files),
        Destination::page("impact", "What a change to the control repository will do", || {
            impact::ImpactPage::new().boxed()
        }),
        Destination::page("terraform", "Machines that never checked in, and nodes in no state", || {
            terraform::Machines::new().boxed()
        }),
    ]
}

fn agreement(state: Agreement) -> Rich {
    match state {
        Agreement::Error => Rich::new("✗ error", Tone::Error),
        Agreement::Differs => Rich::new("● differs", Tone::Warning),
        Agreement::Unknown => Rich::new("? unknown", Tone::Dim),
        Agreement::NoCatalog => Rich::new("○ no catalog", Tone::Unreported),
        Agreement::Agrees => Rich::new("✓ agrees", Tone::Good),
    }
}

fn remark_lines(remarks: &Caveats) -> impl Iterator<Item = Rich> {
    let tone = |index| if index < remarks.unknown.len() { Tone::Warning } else { Tone::Dim };
    remarks.lines().enumerate().map(move |(index, line)| Rich::new(line, tone(index)))
}

/// Labels and their counts on one line, without those that count none.
fn tally(counts: impl IntoIterator<Item = (usize, Rich)>) -> Rich {
    let counted = |(count, label): (usize, Rich)| label.and(format!(" {}", crate::text::thousands(count)), Tone::Text);
    Rich::join(counts.into_iter().filter(|(count, _)| *count > 0).map(counted), "   ")
}
