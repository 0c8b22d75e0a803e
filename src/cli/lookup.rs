//! `pupdeck lookup`.

use serde_json::{Value, json};

use super::output::{Format, note, print_json, print_table, print_text};
use super::{Exit, Invocation};
use crate::classify::{LookupAnswer, Merge};
use crate::config::classify::Strategy;
use crate::model::Table;
use crate::problem::{Problem, Result};

#[derive(clap::Args)]
pub struct LookupArgs {
    /// The key, which may be dotted: users.jo.groups.0
    key: String,
    /// The node whose stored facts choose the data
    #[arg(long, value_name = "CERTNAME")]
    node: String,
    /// Show each file that was consulted, and what it gave
    #[arg(long)]
    explain: bool,
    /// Have Puppet compile the node's catalog and look the key up, which leaves nothing unknown
    #[arg(long, conflicts_with = "explain")]
    compile: bool,
    /// Merge this way, whatever lookup_options say
    #[arg(long, value_name = "STRATEGY", ignore_case = true)]
    #[arg(value_parser = super::choices::one_of::<Strategy>())]
    merge: Option<Strategy>,
    /// With --merge deep: the prefix that removes an item
    #[arg(long, value_name = "PREFIX", allow_hyphen_values = true, value_parser = clap::builder::NonEmptyStringValueParser::new())]
    knock_out_prefix: Option<String>,
    /// With --merge deep: sort the merged lists
    #[arg(long)]
    sort_merged_arrays: bool,
    /// With --merge deep: merge lists of hashes item by item
    #[arg(long)]
    merge_hash_arrays: bool,
}

impl LookupArgs {
    fn merge(&self) -> Result<Option<Merge>> {
        let merge = Merge {
            strategy: self.merge.unwrap_or_default(),
            knockout_prefix: self.knock_out_prefix.clone(),
            sort_merged_arrays: self.sort_merged_arrays,
            merge_hash_arrays: self.merge_hash_arrays,
        };
        if merge.strategy != Strategy::Deep && merge != merge.strategy.into() {
            return Err(Problem::usage("only a deep merge has options").next("Add --merge deep."));
        }
        Ok(self.merge.map(|_| merge))
    }
}

pub async fn run(args: LookupArgs, call: &Invocation) -> Result<Exit> {
    if !call.selectors.is_empty() {
        return Err(Problem::usage("lookup is about one node, so it takes no selectors").next("Use only --node."));
    }
    if call.format == Format::Names {
        return Err(Problem::usage("lookup prints a value, not names").next("Use --format table, csv or json."));
    }
    let key = args.key.clone();
    let merge = args.merge()?;
    let classifier = call.classifier().await?;
    let subject = classifier.subject(&*call.session.source().await?, &args.node).await?;
    let wanted = merge.clone();
    let answer = classifier.work(move |classifier| classifier.lookup(&subject, &key, wanted.as_ref())).await;
    if args.compile {
        let found = call.session.repo_compiler(classifier)?.look_up(&args.node, &args.key, merge.as_ref()).await?;
        let value = found.ok_or_else(|| Problem::failed(format!("{} has no value for {}", args.node, args.key)))?;
        return show(&value, call.format).map(|()| Exit::Success);
    }
    let answer = answer?;
    if args.explain {
        explain(&answer, &args.node, call.format)?;
    } else if let Some(value) = &answer.value {
        show(value, call.format)?;
    }
    answer.remarks.lines().for_each(note);
    match (&answer.value, answer.remarks.unknown.is_empty()) {
        (Some(_), true) => Ok(Exit::Success),
        (None, true) if args.explain => Ok(Exit::Failed),
        (None, true) => Err(Problem::failed(format!("{} has no value for {}", args.node, args.key))
            .next("Add --explain to see where it was looked for.")),
        (_, false) => Err(Problem::failed(format!("the value of {} is not certain", args.key))
            .next("Add --compile to have Puppet settle what is unknown.")),
    }
}

fn show(value: &Value, format: Format) -> Result<()> {
    match (format, value) {
        (Format::Table, Value::String(text)) => print_text(text),
        (Format::Csv, _) => print_table(&Table::new(&["value"], [vec![value.clone()]]), format),
        _ => print_json(value),
    }
}

fn explain(answer: &LookupAnswer, node: &str, format: Format) -> Result<()> {
    let table = answer.table();
    match format {
        Format::Json => {
            let source = |row: Vec<Value>| table.columns.iter().cloned().zip(row).collect::<Value>();
            print_json(&json!({
                "key": answer.key,
                "node": node,
                "found": answer.value.is_some(),
                "value": answer.value,
                "merge": answer.merge.strategy.to_string(),
                "merge_source": answer.merge_place.as_ref().map(ToString::to_string),
                "sources": table.rows.iter().cloned().map(source).collect::<Value>(),
                "unknown": answer.remarks.unknown,
                "notes": answer.remarks.notes,
            }))
        }
        Format::Table => {
            let value = answer.value.as_ref().map_or("has no value".into(), |value| format!("= {value:#}"));
            print_text(&format!("{} {value}\nmerge: {}\n", answer.key, answer.merge_text()))?;
            print_table(&table, format)
        }
        _ => print_table(&table, format),
    }
}
