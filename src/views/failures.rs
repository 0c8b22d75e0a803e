//! Failing nodes, grouped by cause. The overview loads the same rows bit by bit, so that it has something to show.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};

use serde_json::json;

use super::display::{Cell, Clock, Column, Rich, Tone};
use super::{Listing, RowNodes, View};
use crate::problem::Result;
use crate::source::queries::ScopedSource;
use crate::source::snapshot::HistoryDepth;
use crate::text::fit;
use crate::triage::{self, Cause, Cure, FailureSurvey};

/// How much to find out about each cause. Each step takes longer than the one before.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CauseList {
    NodesOnly,
    WithOnsets,
    WithAttributesInCommon,
}

impl CauseList {
    async fn explain(self, fleet: &ScopedSource, causes: &mut [Cause]) -> Result<()> {
        let compare = async {
            match self {
                Self::WithAttributesInCommon => triage::in_common(fleet, causes).await,
                _ => Ok(HashMap::new()),
            }
        };
        let (onsets, mut attributes) = tokio::try_join!(triage::onsets(fleet, causes), compare)?;
        for cause in causes {
            cause.since = onsets.get(&cause.shape).copied();
            cause.in_common = attributes.remove(&cause.shape);
        }
        Ok(())
    }
}

impl View for CauseList {
    type Row = Cause;

    fn title(&self) -> String {
        "Failures by cause".into()
    }

    fn key(cause: &Cause) -> Cow<'_, str> {
        cause.text.as_str().into()
    }

    fn columns(&self) -> Vec<Column<Cause>> {
        vec![
            Column::new("nodes", |cause: &Cause| Cell::Count(cause.nodes.len(), Tone::Failed)).unexported(),
            Column::new("since", |cause: &Cause| cause.since.map_or(Cell::Empty, Cell::Time)).unexported(),
            Column::new("cause", |cause: &Cause| Cell::Rich(headline(cause)))
                .grow()
                .exporting(|cause| json!(cause.text)),
            Column::new("in common", strongest_attribute).optional().unexported(),
            Column::new("resource", |cause: &Cause| Cell::toned(fit(&cause.resource_summary(), 28), Tone::Dim))
                .optional()
                .unexported(),
            Column::data("count", |cause: &Cause| json!(cause.nodes.len())),
            Column::data("nodes", |cause: &Cause| json!(nodes(cause))),
            Column::data("since", |cause: &Cause| json!(cause.since)),
            Column::data("resource", |cause: &Cause| json!(cause.example().fault.resource)),
            Column::data("file", |cause: &Cause| json!(cause.example().fault.place.file)),
            Column::data("line", |cause: &Cause| json!(cause.example().fault.place.line)),
            Column::data("flags", |cause: &Cause| json!(BTreeMap::from_iter(cause.flags()))),
            Column::data("in_common", |cause: &Cause| json!(cause.in_common)),
            Column::data("resources", |cause: &Cause| json!(BTreeMap::from_iter(cause.resources()))),
            Column::data("cure", |cause: &Cause| json!(cause.cure)),
        ]
    }

    fn when_empty(&self) -> String {
        "No failures.".into()
    }

    async fn load(&self, fleet: &ScopedSource, _: &Clock) -> Result<Listing<Cause>> {
        let mut causes = FailureSurvey::whole(fleet).await?.causes(fleet.cutoff());
        if *self != Self::NodesOnly {
            self.explain(fleet, &mut causes).await?;
        }
        let mut listing = Listing::from(causes);
        if !listing.rows.is_empty()
            && fleet.source.is_frozen()
            && HistoryDepth::of(&*fleet.source).await? == HistoryDepth::LatestOnly
        {
            listing.caveat =
                Some("This snapshot holds only the latest reports, so a cause may be older than it says.".into());
        }
        Ok(listing)
    }

    fn row_nodes(&self) -> Option<RowNodes<Cause>> {
        Some(RowNodes::Listed { what: "cause".into(), names: nodes })
    }
}

fn nodes(cause: &Cause) -> Vec<&String> {
    cause.nodes.iter().map(|node| &node.certname).collect()
}

/// A flag that every node has goes in front: it says why no tile counts them as failed.
pub fn headline(cause: &Cause) -> Rich {
    let shared = cause.nodes[0].flags.iter().find(|flag| cause.nodes.iter().all(|node| node.flags.contains(flag)));
    Rich::new(shared.map(|flag| format!("⚑ {flag} ")).unwrap_or_default(), Tone::Warning).and(&cause.text, Tone::Text)
}

/// `seen on 3 March; run 42, by ada, recovered 41 of 41: puppet run`
pub fn describe_cure(Cure { seen, run, user, job, recovered, of }: &Cure, clock: &Clock) -> String {
    let this_year = clock.format(*seen, "%Y") == clock.format(clock.now, "%Y");
    let day = clock.format(*seen, if this_year { "%-d %B" } else { "%-d %B %Y" });
    format!("seen on {day}; run {run}, by {user}, recovered {recovered} of {of}: {}", fit(job, 100))
}

fn strongest_attribute(cause: &Cause) -> Cell<'_> {
    let strongest = cause.in_common.iter().flatten().next();
    Cell::toned(strongest.map(|shared| fit(&shared.to_string(), 34)).unwrap_or_default(), Tone::Accent)
}
