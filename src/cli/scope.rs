//! `pupdeck scope`.

use serde_json::json;

use super::output::{self, Format};
use super::{Exit, Invocation};
use crate::model::Table;
use crate::problem::{Problem, Result};
use crate::session::SavedScope;
use crate::text;

#[derive(clap::Args)]
pub struct ScopeArgs {
    #[command(subcommand)]
    verb: Verb,
}

#[derive(clap::Subcommand)]
enum Verb {
    /// Keep the selectors under a name, for --scope; one with that name is replaced
    Save {
        name: String,
        /// What it is for
        #[arg(long, default_value = "", hide_default_value = true)]
        description: String,
    },
    /// List your own scopes and the shared ones
    List,
    /// Forget one of your own scopes
    Delete { name: String },
}

pub async fn run(args: ScopeArgs, call: &Invocation) -> Result<Exit> {
    let session = &call.session;
    match args.verb {
        Verb::Save { .. } if call.selectors.is_empty() => {
            return Err(Problem::usage("there is nothing to save").next("Give selectors, such as --role or --query."));
        }
        Verb::Save { name, description } => {
            let scope = call.scope().await?;
            session.save_scope(&name, &description, &scope)?;
            output::note(text::fit(&format!("Saved {}: {scope}", name.trim()), 400));
            if !call.selectors.below.is_empty() {
                output::note("It names the lower versions that the fleet has today. Save it again to take in others.");
            }
        }
        Verb::Delete { name } => session.delete_scope(&name)?,
        Verb::List => list(&session.saved_scopes()?, call.format)?,
    }
    Ok(Exit::Success)
}

fn list(scopes: &[SavedScope], format: Format) -> Result<()> {
    if format == Format::Names {
        return output::print_names(scopes.iter().map(|scope| &scope.entry.name));
    }
    if scopes.is_empty() && format == Format::Table {
        output::note("No saved scopes. Save one with `pupdeck scope save NAME` and some selectors.");
        return Ok(());
    }
    let row = |SavedScope { entry, is_shared }: &SavedScope| {
        vec![json!(entry.name), json!(is_shared), json!(entry.description), json!(entry.query)]
    };
    output::print_table(&Table::new(&["name", "shared", "description", "query"], scopes.iter().map(row)), format)
}
