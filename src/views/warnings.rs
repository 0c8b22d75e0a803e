//! The warnings of the latest runs, grouped as causes are.

use std::borrow::Cow;

use serde_json::json;

use super::command::ListCommand;
use super::display::{Cell, Clock, Column, Tone, short_place};
use super::{Listing, RowNodes, View};
use crate::problem::Result;
use crate::source::queries::ScopedSource;
use crate::triage::{Cause, FailureSurvey};

pub const COMMAND: ListCommand = ListCommand {
    name: "warnings",
    about: "Group the warnings of the latest runs",
    parameters: &[],
    examples: &[("--filter deprecated", "what to mend before an upgrade")],
    view: |_| Ok(Box::new(WarningList)),
};

pub struct WarningList;

impl View for WarningList {
    type Row = Cause;

    fn title(&self) -> String {
        "Warnings".into()
    }

    fn key(warning: &Cause) -> Cow<'_, str> {
        warning.text.as_str().into()
    }

    fn columns(&self) -> Vec<Column<Cause>> {
        let place = |warning: &Cause| warning.example().fault.place.to_string();
        vec![
            Column::node_count(Tone::Warning, |warning: &Cause| warning.nodes.len()),
            Column::new("warning", |warning: &Cause| Cell::text(&warning.text)).grow(),
            Column::new("place", move |warning: &Cause| Cell::toned(short_place(&place(warning)), Tone::Dim))
                .optional()
                .exporting(move |warning| json!(place(warning))),
            Column::data("resource", |warning: &Cause| json!(warning.example().fault.resource)),
            Column::node_names(nodes),
        ]
    }

    fn when_empty(&self) -> String {
        "No latest report has a warning. Those of compiling are in no report: see the Puppet server's log, or what `puppet apply` printed.".into()
    }

    async fn load(&self, fleet: &ScopedSource, _: &Clock) -> Result<Listing<Cause>> {
        Ok(FailureSurvey::of_warnings(fleet).await?.causes(fleet.cutoff()).into())
    }

    fn row_nodes(&self) -> Option<RowNodes<Cause>> {
        Some(RowNodes::Listed { what: "warning".into(), names: nodes })
    }
}

fn nodes(warning: &Cause) -> Vec<&String> {
    warning.nodes.iter().map(|node| &node.certname).collect()
}
