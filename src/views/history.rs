//! Whether a snapshot holds the reports that a list needs.

use jiff::Timestamp;
use serde::de::IgnoredAny;

use super::display::Clock;
use crate::pql::{Entity, Expr};
use crate::problem::Result;
use crate::source::Origin;
use crate::source::queries::{ScopedSource, TimeRange};
use crate::source::snapshot::HistoryDepth;
use crate::text::count_of;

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

/// Why an empty list of the latest runs' events proves nothing, if runs that had some left none.
pub async fn missing_events(fleet: &ScopedSource) -> Result<Option<String>> {
    let eventful = Expr::equals("latest_report_noop_pending", true).or(Expr::equals("latest_report_status", "changed"));
    let nodes = fleet.count(Entity::Nodes, eventful).await?;
    if nodes == 0
        || !fleet.rows::<IgnoredAny>("events[certname] { latest_report? = true limit 1 }", None).await?.is_empty()
    {
        return Ok(None);
    }
    Ok(Some(format!(
        "The latest run of {} made or held back changes, but the server keeps no events of them, so which is not known. \
         Raise resource-events-ttl in PuppetDB's settings: 0 keeps none.",
        count_of(nodes, "node")
    )))
}
