//! Pending updates and reboots.

use std::borrow::Cow;
use std::collections::HashSet;

use super::command::{AnyView, Arguments, ListCommand, Parameter};
use super::display::{Cell, Clock, Column, Tone};
use super::{Listing, RowNodes, View};
use crate::problem::Result;
use crate::source::queries::ScopedSource;
use crate::text::{count_of, thousands};
use crate::triage::{Patch, Patches, Pending};

const PACKAGE: Parameter<String> = Parameter::operand("PACKAGE", "Only this package", Parameter::text);
const PENDING: Parameter<Pending> = Parameter::choice("pending", "WHAT", "Only rows of this kind");

pub const COMMAND: ListCommand = ListCommand {
    name: "patches",
    about: "List pending updates and reboots, from the facts of os_patching and puppetlabs-apt",
    parameters: &[PACKAGE.syntax, PENDING.syntax],
    examples: &[("--pending security", "the urgent ones"), ("--pending reboot --format names", "the nodes to reboot")],
    view,
};

fn view(arguments: &Arguments) -> Result<Box<dyn AnyView>> {
    Ok(Box::new(PatchList { package: arguments.get(&PACKAGE)?, pending: arguments.get(&PENDING)? }))
}

#[derive(Default)]
pub struct PatchList {
    package: Option<String>,
    pending: Option<Pending>,
}

impl View for PatchList {
    type Row = Patch;

    fn title(&self) -> String {
        "Patches".into()
    }

    fn key(patch: &Patch) -> Cow<'_, str> {
        format!("{} {}", patch.pending, patch.package.as_deref().unwrap_or_default()).into()
    }

    fn columns(&self) -> Vec<Column<Patch>> {
        let tone = |patch: &Patch| match patch.pending {
            Pending::Reboot | Pending::Security => Tone::Warning,
            Pending::Update => Tone::Text,
            Pending::Unknown => Tone::Dim,
        };
        vec![
            Column::new("pending", move |patch: &Patch| Cell::toned(patch.pending.to_string(), tone(patch))),
            Column::node_count(Tone::Text, |patch: &Patch| patch.nodes.len()),
            Column::new("package", |patch: &Patch| Cell::maybe(patch.package.as_deref())).grow(),
            Column::node_names(nodes),
        ]
    }

    fn when_empty(&self) -> String {
        if self.package.is_some() || self.pending.is_some() {
            "No such patch is pending."
        } else {
            "Nothing is pending."
        }
        .into()
    }

    async fn load(&self, fleet: &ScopedSource, _: &Clock) -> Result<Listing<Patch>> {
        let Patches { mut rows, up_to_date } = Patches::load(fleet).await?;
        let count = |kinds: &[Pending]| {
            rows.iter().filter(|patch| kinds.contains(&patch.pending)).flat_map(nodes).collect::<HashSet<_>>().len()
        };
        let summary = format!(
            "{} with updates, {} to reboot, {} up to date",
            count_of(count(&[Pending::Security, Pending::Update]), "node"),
            thousands(count(&[Pending::Reboot])),
            thousands(up_to_date)
        );
        let unknown = count(&[Pending::Unknown]);
        let caveat = (unknown > 0).then(|| {
            format!(
                "Not known for {}, with no current facts from os_patching or puppetlabs-apt.",
                count_of(unknown, "node")
            )
        });
        rows.retain(|patch| self.pending.is_none_or(|pending| pending == patch.pending));
        if let Some(wanted) = &self.package {
            // On RedHat the name may end in its architecture.
            let is_wanted =
                |name: &str| name == wanted || name.rsplit_once('.').is_some_and(|(name, _)| name == wanted);
            rows.retain(|patch| patch.package.as_deref().is_some_and(is_wanted));
        }
        Ok(Listing { rows, summary: Some(summary), caveat, has_more: false })
    }

    fn row_nodes(&self) -> Option<RowNodes<Patch>> {
        Some(RowNodes::Listed { what: "patch".into(), names: nodes })
    }
}

fn nodes(patch: &Patch) -> Vec<&String> {
    patch.nodes.iter().collect()
}
