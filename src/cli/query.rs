//! `pupdeck query`.

use serde_json::Value;

use super::{Call, Exit, Format, output};
use crate::inventory::Source;
use crate::model::Table;
use crate::pql::{self, Query};
use crate::problem::{Problem, Result};
use crate::text::JsonArray;

#[derive(clap::Args)]
pub struct Args {
    /// A whole query, such as 'inventory[certname, facts.os.name] { facts.role = "web" }'
    #[arg(value_name = "PQL")]
    pql: String,
}

pub async fn run(args: Args, call: &Call) -> Result<Exit> {
    let query = pql::parse_checked(&args.pql)?;
    pql::advise(&query).into_iter().for_each(output::advise);
    if !call.selectors.is_empty() && !query.entity.has_certname() {
        return Err(Problem::usage(format!("selectors cannot narrow {}, whose rows have no certname", query.entity))
            .next("Leave the selectors out, or query an entity that belongs to nodes."));
    }
    let query = call.scope().await?.narrow(query);
    let source = call.session.source().await?;
    match call.format {
        Format::Json => print_as_given(&*source, &query).await?,
        format => output::print_table(&table(&query, source.rows(&query).await?), format)?,
    }
    Ok(Exit::Success)
}

/// In constant memory. After a failure the array is left open, so no reader takes it for a whole answer.
async fn print_as_given(source: &dyn Source, query: &Query) -> Result<()> {
    let mut array = JsonArray::new(output::stdout());
    source.stream(query, &mut |row| output::written(array.push_raw(row))).await?;
    output::written(array.finish())
}

/// Columns come in the order that they were asked for, which the server does not keep, and even with no rows.
fn table(query: &Query, mut rows: Vec<Value>) -> Table {
    rows.insert(0, query.projection.iter().map(|column| (column.key(), Value::Null)).collect());
    let mut table = Table::from_objects(rows);
    table.rows.remove(0);
    table
}
