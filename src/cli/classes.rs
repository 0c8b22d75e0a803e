//! `pupdeck classes`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures::StreamExt;
use serde_json::{Value, json};

use super::output::{Format, note, print, print_table};
use super::{Exit, Invocation, unmatched};
use crate::classify::{Agreement, ClassRow, Classifier, ControlRepo, NodeClasses};
use crate::evaluator::Compiler;
use crate::model::Table;
use crate::pql::Scope;
use crate::problem::{Problem, Result};
use crate::text::{self, JsonArray};

#[derive(clap::Args)]
pub struct ClassesArgs {
    /// Only this node
    #[arg(long, value_name = "CERTNAME")]
    node: Option<String>,
    /// Show the file and line that gave each of the node's classes
    #[arg(long, requires = "node", conflicts_with = "file")]
    explain: bool,
    /// Only the nodes whose hierarchy holds this data file
    #[arg(long, value_name = "FILE")]
    file: Option<PathBuf>,
    /// Have Puppet compile each node of which something is unknown, or the one --node
    #[arg(long, conflicts_with = "explain")]
    compile: bool,
}

pub async fn run(args: ClassesArgs, call: &Invocation) -> Result<Exit> {
    let classifier = call.classifier().await?;
    if let Some(node) = args.node.as_ref().filter(|_| args.explain) {
        return explain(&classifier, node, call).await;
    }
    let file = args.file.map(|path| data_file(&classifier.repo, &path)).transpose()?;
    let scope = args.node.iter().fold(call.scope().await?, |scope, node| scope.and(Scope::of_names([node])));
    let mut nodes = classifier.survey(&*call.session.source().await?, &scope).await?;
    if args.compile {
        let compiler = call.session.repo_compiler(classifier.clone())?;
        let in_doubt =
            nodes.iter_mut().filter(|node| args.node.is_some() || node.error.is_some() || !node.unknown.is_empty());
        let settle =
            async |node: &mut NodeClasses| node.settle(compiler.classes(&node.certname).await.map_err(|it| it.cause));
        futures::stream::iter(in_doubt).for_each_concurrent(Compiler::most_at_once(), settle).await;
        nodes.sort_by(|a, b| a.state.cmp(&b.state).then_with(|| text::natural_order(&a.certname, &b.certname)));
    }
    if let Some(node) = args.node.filter(|_| nodes.is_empty()) {
        return Err(Problem::failed(format!("no active node in the scope is named {node}"))
            .next("Give its whole certname, as `pupdeck nodes` prints it."));
    }
    if nodes.is_empty() {
        unmatched::check(call, &scope).await;
    }
    let errors = nodes.iter().filter(|node| node.state == Agreement::Error).count();
    // A node that could not be classified may use the file too, so it stays in sight.
    nodes.retain(|node| file.as_ref().is_none_or(|file| node.files.contains(file) || node.state == Agreement::Error));
    if call.format == Format::Json {
        print(|out| {
            let mut array = JsonArray::new(out);
            nodes.iter().try_for_each(|node| array.push(node))?;
            array.finish()
        })?;
    } else {
        print_table(&table(&nodes, call.format), call.format)?;
        let unknown: indexmap::IndexSet<_> = nodes.iter().flat_map(|node| &node.unknown).collect();
        for why in unknown.iter() {
            note(format_args!("unknown: {why}"));
        }
    }
    match nodes.iter().find_map(|node| Some((&node.certname, node.error.as_ref()?))) {
        Some((first, error)) => Err(Problem::failed(format!(
            "{} could not be classified; {first}: {error}",
            text::count_of(errors, "node")
        ))
        .next(format!("See `pupdeck classes --node {first} --explain`."))),
        None => Ok(Exit::Success),
    }
}

/// The path is from the control repository, or else from the working folder.
fn data_file(repo: &ControlRepo, path: &Path) -> Result<Arc<str>> {
    let found =
        [Some(repo.root().join(path)), path.canonicalize().ok()].into_iter().flatten().find(|path| path.is_file());
    found.map(|path| repo.name_of(&path)).ok_or_else(|| {
        Problem::usage(format!("there is no file {}", path.display()))
            .next("Name it from the top of the control repository, as in data/common.yaml.")
    })
}

/// People get counts where a spreadsheet gets the lists.
fn table(nodes: &[NodeClasses], format: Format) -> Table {
    let listed = |classes: &[Arc<str>]| json!(classes.join(" "));
    let counted = |classes: &[Arc<str>]| if format == Format::Table { json!(classes.len()) } else { listed(classes) };
    let row = |node: &NodeClasses| -> Vec<Value> {
        let NodeClasses { certname, role, state, intended, applied, missing, extra, role_problem, .. } = node;
        vec![
            json!(certname),
            json!(role),
            json!(state),
            counted(intended),
            counted(applied),
            listed(missing),
            listed(extra),
            json!(role_problem),
        ]
    };
    Table::new(
        &["certname", "role", "state", "intended", "applied", "missing", "extra", "role_problem"],
        nodes.iter().map(row),
    )
}

async fn explain(classifier: &Arc<Classifier>, certname: &str, call: &Invocation) -> Result<Exit> {
    let (intent, node) = classifier.explain(&*call.session.source().await?, certname).await?;
    let remarks = intent.remarks.clone();
    let row = |row: ClassRow| {
        let class = if call.format == Format::Table { row.indented() } else { row.class.to_string() };
        vec![json!(class), json!(row.standing.to_string()), json!(row.source()), json!(row.why())]
    };
    let rows = ClassRow::all(intent, &node).into_iter().map(row);
    print_table(&Table::new(&["class", "state", "source", "why"], rows), call.format)?;
    remarks.lines().for_each(note);
    if let Some(problem) = node.role_problem {
        note(format!("warning: it has {problem} {}", node.role_classes.join(" ")).trim_end());
    }
    Ok(Exit::Success)
}
