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
use crate::triage::{self, Cause, Cure, FailureSurvey, SurveyedNodes};

/// How much to find out about each cause. Each step takes longer than the one before.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CauseList {
    NodesOnly,
    WithOnsets,
    WithAttributesInCommon,
}

/// The plain failures are dated while the other logs are read, which takes longest.
async fn dated_causes(fleet: &ScopedSource) -> Result<Vec<Cause>> {
    let plain = async {
        let survey = FailureSurvey::quick(fleet).await?;
        let causes = survey.causes(fleet.cutoff());
        Ok((triage::onsets(fleet, &causes).await?, causes, survey))
    };
    let ((mut onsets, dated, survey), surveyed) = tokio::try_join!(plain, SurveyedNodes::read(fleet, None))?;
    let mut causes = survey.matched_to(fleet, &surveyed).await?.causes(fleet.cutoff());
    let sizes: HashMap<_, _> = dated.iter().map(|cause| (&cause.shape, cause.nodes.len())).collect();
    let has_grown = |cause: &&Cause| sizes.get(&cause.shape) != Some(&cause.nodes.len());
    onsets.extend(triage::onsets(fleet, &Vec::from_iter(causes.iter().filter(has_grown).cloned())).await?);
    for cause in &mut causes {
        cause.since = onsets.get(&cause.shape).copied();
    }
    Ok(causes)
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
        let mut causes = match self {
            Self::NodesOnly => FailureSurvey::whole(fleet).await?.causes(fleet.cutoff()),
            Self::WithOnsets | Self::WithAttributesInCommon => dated_causes(fleet).await?,
        };
        if *self == Self::WithAttributesInCommon {
            let mut attributes = triage::in_common(fleet, &causes).await?;
            for cause in &mut causes {
                cause.in_common = attributes.remove(&cause.shape);
            }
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
