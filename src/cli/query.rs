//! `pupdeck query`.

use serde_json::Value;

use super::{Exit, Format, Invocation, output, unmatched};
use crate::model::Table;
use crate::pql::{self, Delivery, Query};
use crate::problem::{Problem, Result};
use crate::source::Source;
use crate::text::JsonArray;

#[derive(clap::Args)]
pub struct QueryArgs {
    /// A whole query, such as 'inventory[certname, facts.os.name] { facts.role = "web" }'
    #[arg(value_name = "PQL")]
    pql: String,
}

pub async fn run(args: QueryArgs, call: &Invocation) -> Result<Exit> {
    let query = pql::parse_checked(&args.pql)?;
    pql::advise(&query).into_iter().for_each(output::advise);
    if !call.selectors.is_empty() && !query.entity.has_certname() {
        return Err(Problem::usage(format!("selectors cannot narrow {}, whose rows have no certname", query.entity))
            .next("Leave the selectors out, or query an entity that belongs to nodes."));
    }
    let scope = call.scope().await?;
    let query = scope.narrow(query).sent(Delivery::Verbatim);
    let source = call.session.source().await?;
    let is_empty = match call.format {
        Format::Json => print_as_given(&*source, &query).await?,
        format => {
            let rows: Vec<Value> = source.rows(&query).await?;
            let is_empty = rows.iter().all(|row| is_total(&query) && is_nought(row));
            output::print_table(&table(&query, rows), format)?;
            is_empty
        }
    };
    if is_empty {
        unmatched::check(call, &scope).await;
    }
    Ok(Exit::Success)
}

/// A total has its one row even where there was nothing to count.
fn is_total(query: &Query) -> bool {
    query.group_by.is_empty() && query.is_aggregate()
}

fn is_nought(row: &Value) -> bool {
    row.as_object().is_some_and(|row| row.values().all(|value| value.is_null() || value.as_u64() == Some(0)))
}

/// In constant memory. After a failure the array is left open, so no reader takes it for a whole answer.
///
/// Returns whether the answer was empty.
async fn print_as_given(source: &dyn Source, query: &Query) -> Result<bool> {
    let mut array = JsonArray::new(output::stdout());
    let mut is_empty = true;
    source
        .stream(query, &mut |row| {
            is_empty = is_empty && is_total(query) && serde_json::from_str(row).is_ok_and(|row| is_nought(&row));
            output::written(array.push_raw(row))
        })
        .await?;
    output::written(array.finish()).map(|()| is_empty)
}

/// Columns come in the order that they were asked for, which the server does not keep, and even with no rows.
fn table(query: &Query, mut rows: Vec<Value>) -> Table {
    rows.insert(0, query.projection.iter().map(|column| (column.key(), Value::Null)).collect());
    let mut table = Table::from_objects(rows);
    table.rows.remove(0);
    table
}
