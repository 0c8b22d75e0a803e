//! Classification across the scope: by node, and by data file.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::json;
use strum::VariantArray;

use super::inquiry::NodeClassifier;
use super::{agreement, tally};
use crate::classify::{Agreement, Classifier, NodeClasses};
use crate::pql::Scope;
use crate::problem::{Problem, Result};
use crate::text;
use crate::tui::widgets::{Cell, Column, TableView};
use crate::tui::{Action, BoxedScreen, Link, QueryContext, Rich, Screen, Tone};

pub fn classification() -> BoxedScreen {
    let columns = vec![
        Column::new("certname", |node: &NodeClasses| Cell::text(&node.certname)),
        Column::new("state", |node: &NodeClasses| Cell::Rich(agreement(node.state)))
            .exporting(|node| json!(node.state)),
        Column::new("difference", |node: &NodeClasses| Cell::Rich(difference(node))).grow().unexported(),
        Column::new("role", |node: &NodeClasses| Cell::maybe(node.role.as_deref())).optional(),
        Column::new("intended", |node: &NodeClasses| Cell::Count(node.intended.len(), Tone::Text))
            .optional()
            .exporting(|node| json!(node.intended)),
        Column::new("applied", |node: &NodeClasses| Cell::Count(node.applied.len(), Tone::Text))
            .optional()
            .exporting(|node| json!(node.applied)),
        Column::data("missing", |node: &NodeClasses| json!(node.missing)),
        Column::data("extra", |node: &NodeClasses| json!(node.extra)),
        Column::data("unknown", |node: &NodeClasses| json!(node.unknown)),
        Column::data("error", |node: &NodeClasses| json!(node.error)),
        Column::data("role_problem", |node: &NodeClasses| json!(node.role_problem)),
    ];
    let table = TableView::new(|node: &NodeClasses| node.certname.as_str().into(), columns).with_marks();
    let survey =
        |inquiry: NodeClassifier, context| async move { inquiry.survey(context).await.map(|(_, nodes)| nodes) };
    NodeClassifier::list("Classification", table.when_empty("No node in the scope has facts."), survey)
        .on(Action::Open, "explain", |node, console| console.open(super::node(&node.certname)))
        .on(Action::Node, "node", |node, console| console.follow(Link::Node(node.certname.clone())))
        .on_list(Action::View, "data files", |console| {
            console.close();
            console.open(data_files());
        })
        .nodes(|nodes| Ok(Scope::of_names(nodes.iter().map(|node| &node.certname))))
        .heading(|nodes, _| {
            let count =
                |&state: &Agreement| (nodes.iter().filter(|node| node.state == state).count(), agreement(state));
            vec![tally(Agreement::VARIANTS.iter().map(count))]
        })
        .detail(2, |node, _| {
            let unknown = node.unknown.iter().map(|why| Rich::new(format!("unknown: {why}"), Tone::Warning));
            let all_there = || Rich::new(node.intended.join(" "), Tone::Dim);
            let summary = Some(difference(node)).filter(|it| !it.0.is_empty()).unwrap_or_else(all_there);
            [summary].into_iter().chain(unknown).collect()
        })
        .boxed()
}

fn difference(node: &NodeClasses) -> Rich {
    let part = |word: &str, classes: &[Arc<str>], tone| {
        (!classes.is_empty()).then(|| Rich::new(word, tone).and(classes.join(" "), Tone::Text))
    };
    let parts = [
        node.error.as_ref().map(|error| Rich::new(error, Tone::Error)),
        part("missing ", &node.missing, Tone::Error),
        part("extra ", &node.extra, Tone::Warning),
        node.role_problem.map(|problem| Rich::new(problem.to_string(), Tone::Warning)),
        (!node.unknown.is_empty() && node.state != Agreement::Unknown).then(|| Rich::new("partly unknown", Tone::Dim)),
    ];
    Rich::join(parts.into_iter().flatten(), "; ")
}

struct DataFile {
    name: Arc<str>,
    nodes: Vec<String>,
    /// Folded names.
    summary: String,
}

pub fn data_files() -> BoxedScreen {
    let columns = vec![
        Column::new("file", |file: &DataFile| Cell::text(&*file.name)),
        Column::new("count", |file: &DataFile| Cell::Count(file.nodes.len(), Tone::Text)),
        Column::new("nodes", |file: &DataFile| Cell::toned(&file.summary, Tone::Dim))
            .grow()
            .exporting(|file| json!(file.nodes)),
    ];
    let table = TableView::new(|file: &DataFile| (*file.name).into(), columns).with_marks();
    NodeClassifier::list("Hiera files", table.when_empty("The control repository has no data files."), files_and_nodes)
        .on_list(Action::View, "classification", |console| {
            console.close();
            console.open(classification());
        })
        .nodes(|files| {
            let names: Vec<&str> = files.iter().map(|file| &*file.name).collect();
            Ok(Scope::of_names(files.iter().flat_map(|file| &file.nodes))
                .labelled(format!("uses {}", names.join(", "))))
        })
        .boxed()
}

async fn files_and_nodes(inquiry: NodeClassifier, context: QueryContext) -> Result<Vec<DataFile>> {
    let (classifier, nodes) = inquiry.survey(context).await?;
    // Counts that left out such a node would pass for the truth.
    if let Some((node, error)) = nodes.iter().find_map(|node| Some((&node.certname, node.error.as_ref()?))) {
        return Err(Problem::usage(error).within(node).next("Correct that, or take the node out of the scope."));
    }
    let group = move |classifier: &Classifier| {
        let mut users: BTreeMap<_, _> =
            classifier.repo.data_files().into_iter().map(|name| (name, Vec::new())).collect();
        for node in &nodes {
            for name in &node.files {
                users.entry(name.clone()).or_default().push(node.certname.clone());
            }
        }
        let file = |(name, mut nodes): (_, Vec<String>)| {
            nodes.dedup();
            let folded = text::fold_names(nodes.iter().map(String::as_str)).join(" ");
            let summary = if nodes.is_empty() { "no node in the scope".into() } else { folded };
            DataFile { name, nodes, summary }
        };
        Ok(users.into_iter().map(file).collect())
    };
    classifier.work(group).await
}
