//! `pupdeck failures`.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::output::{self, Format};
use super::{Call, Exit};
use crate::inventory::browse::Lens;
use crate::inventory::triage::{self, Cause, Survey};
use crate::model::Table;
use crate::problem::Result;
use crate::text;

#[derive(clap::Args)]
pub struct Args {
    /// Also find what each cause's nodes have in common, which takes longer
    #[arg(long)]
    in_common: bool,
}

pub async fn run(args: Args, call: &Call) -> Result<Exit> {
    let lens = Lens::new(call.session.source().await?, call.scope().await?, call.session.settings());
    let mut causes = Survey::default().refreshed(&lens).await?.causes(lens.cutoff());
    if call.format != Format::Names {
        explain(&lens, &mut causes, args.in_common).await?;
    }
    let table = match call.format {
        Format::Json | Format::Csv => Cause::table(&causes),
        Format::Names => {
            let names: BTreeSet<&str> = causes.iter().flat_map(Cause::names).collect();
            Table::new(&["certname"], names.into_iter().map(|name| vec![name.into()]))
        }
        Format::Table if causes.is_empty() => {
            output::note("No failures.");
            return Ok(Exit::Success);
        }
        Format::Table => summary(&causes, lens.source.now(), args.in_common),
    };
    output::print_table(&table, call.format)?;
    Ok(Exit::Success)
}

async fn explain(lens: &Lens, causes: &mut [Cause], compares: bool) -> Result<()> {
    let compare = async { if compares { triage::in_common(lens, causes).await } else { Ok(Default::default()) } };
    let (onsets, mut traits) = tokio::try_join!(triage::onsets(lens, causes), compare)?;
    for cause in causes {
        (cause.since, cause.in_common) = (onsets.get(&cause.shape).copied(), traits.remove(&cause.shape));
    }
    Ok(())
}

fn summary(causes: &[Cause], now: Timestamp, compares: bool) -> Table {
    let row = |cause: &Cause| {
        let flags = cause.flags().into_iter().map(|(flag, nodes)| format!("{nodes} {flag}"));
        let mut row: Vec<Value> = vec![
            json!(cause.nodes.len()),
            json!(cause.since.map(|since| text::age(since, now))),
            json!(cause.text),
            json!(cause.resource_summary()),
            json!(cause.example().fault.place.to_string()),
            json!(flags.collect::<Vec<_>>().join(", ")),
        ];
        row.extend(cause.in_common_summary().map(Value::from));
        row
    };
    let columns = ["nodes", "since", "cause", "resource", "place", "flags", "in common"];
    Table::new(&columns[..columns.len() - usize::from(!compares)], causes.iter().map(row))
}
