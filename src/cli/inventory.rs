//! `pupdeck inventory`.

use serde_json::{Value, json};

use super::run_options::TargetFlags;
use super::{Exit, Format, Invocation, output, unmatched};
use crate::launch::targets::{self, ListedTarget, Listing, Selection};
use crate::model::Table;
use crate::problem::Result;
use crate::transport::Target;

#[derive(clap::Args)]
pub struct InventoryArgs {
    #[command(subcommand)]
    verb: Verb,
}

#[derive(clap::Subcommand)]
enum Verb {
    /// List the targets of Bolt's inventory, or of a selection, and how each is reached
    Show {
        #[command(flatten)]
        flags: TargetFlags,
        /// Bolt's, and without effect: the details are always shown.
        #[arg(long, hide = true)]
        detail: bool,
    },
}

const COLUMNS: [&str; 8] = ["name", "host", "port", "user", "run_as", "host_key_check", "groups", "features"];

pub async fn run(args: InventoryArgs, call: &Invocation) -> Result<Exit> {
    let Verb::Show { flags, .. } = args.verb;
    let selection = flags.selection(call).await?;
    let Listing { targets: listed, notes, gap } = targets::list(&call.session, selection.as_ref()).await?;
    for note in &notes {
        output::note(format_args!("warning: {note}"));
    }
    let gap = gap.map(|gap| gap.within("the inventory cannot be listed in full"));
    if listed.is_empty() {
        if let Some(gap) = gap {
            return Err(gap);
        }
        match &selection {
            Some(Selection::Scope(scope) | Selection::Environment { scope, .. }) => {
                unmatched::say(call, scope, "No active node");
            }
            Some(other) => output::note(format_args!("No targets: nothing matched {other}.")),
            None => output::note(
                "No targets: there is no inventory, or it is empty. --inventoryfile or --project names one.",
            ),
        }
    }
    let mut table = Table::new(&COLUMNS, listed.into_iter().map(|listed| row(listed, call.format)));
    if call.format == Format::Names {
        table.columns[0] = "certname".into();
    }
    output::print_table(&table, call.format)?;
    gap.map_or(Ok(Exit::Success), Err)
}

fn row(ListedTarget { target: Target { name, host, login }, groups }: ListedTarget, format: Format) -> Vec<Value> {
    let list = |words: Vec<String>| if format == Format::Json { words.into() } else { words.join(",").into() };
    let run_as = login.run_as.map(|user| user.value);
    let check = login.host_key_check.map(|check| check.value);
    let features = list(login.features.unwrap_or_default());
    vec![
        name.into(),
        host.into(),
        login.port.into(),
        login.user.into(),
        run_as.into(),
        json!(check),
        list(groups),
        features,
    ]
}
