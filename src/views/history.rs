//! Whether a snapshot holds the reports that a list needs.

use jiff::Timestamp;

use super::display::Clock;
use crate::problem::Result;
use crate::source::Origin;
use crate::source::queries::{ScopedSource, TimeRange};
use crate::source::snapshot::HistoryDepth;

/// What a snapshot holds, if that does not reach back to `wanted`. With `None`, any history is enough.
pub async fn shortfall(fleet: &ScopedSource, wanted: Option<Timestamp>) -> Result<Option<HistoryDepth>> {
    if !matches!(fleet.source.origin(), Origin::Snapshot { .. }) {
        return Ok(None);
    }
    let held = HistoryDepth::of(&*fleet.source).await?;
    let is_short = match (held, wanted) {
        (HistoryDepth::LatestOnly, _) => true,
        (HistoryDepth::Since(_), None) => false,
        // Even a snapshot of the whole range has its first run a little after the start.
        (HistoryDepth::Since(start), Some(wanted)) => {
            start.duration_since(wanted) > fleet.source.now().duration_since(wanted) / 10
        }
    };
    Ok(is_short.then_some(held))
}

/// A sentence for a list of what happened in `range`, if a snapshot does not hold all of that.
pub async fn caveat(fleet: &ScopedSource, range: TimeRange, clock: &Clock) -> Result<Option<String>> {
    let held = shortfall(fleet, range.since.or(range.until)).await?;
    Ok(held.map(|held| format!("This snapshot holds {}.", describe(held, clock))))
}

pub fn describe(held: HistoryDepth, clock: &Clock) -> String {
    match held {
        HistoryDepth::LatestOnly => "only the latest reports".into(),
        HistoryDepth::Since(start) => format!("reports only since {}", clock.short(start)),
    }
}
