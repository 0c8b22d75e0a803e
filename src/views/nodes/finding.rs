//! Finds a node by as much of its name as somebody remembers.

use crate::model::Node;
use crate::pql::{self, Expr, Op};
use crate::problem::{Problem, Result};
use crate::source::Source;
use crate::source::queries::in_any_state;
use crate::text;

/// The one node that has this certname, or else this short name, or else this in its name. No scope applies.
pub async fn find_node(source: &dyn Source, typed: &str) -> Result<String> {
    let word = typed.trim().to_lowercase();
    let either_case = format!("{}|{}", regex::escape(&word), regex::escape(typed.trim()));
    let has_word = Expr::compare("certname", Op::Matches, either_case);
    let query = pql::parse("nodes[certname, deactivated, expired] {}")?.and(has_word).and(in_any_state());
    let nodes: Vec<Node> = source.rows(&query).await?;
    let distance = |node: &Node| {
        let name = node.certname.to_lowercase();
        let is_short_name = name.strip_prefix(&word).is_some_and(|rest| rest.starts_with('.'));
        (name != word, !is_short_name, node.deactivated.or(node.expired).is_some())
    };
    let nearest = nodes.iter().map(distance).min();
    let found = nodes.iter().filter(|node| Some(distance(node)) == nearest);
    let typed = text::fit(typed, 80);
    match found.map(|node| node.certname.as_str()).collect::<Vec<_>>()[..] {
        [] => Err(Problem::failed(format!("no node has \"{typed}\" in its name")).next("`pupdeck nodes` lists them.")),
        [only] => Ok(only.into()),
        ref several => {
            let names = text::fit(&text::fold_names(several.iter().copied()).join(", "), 300);
            let count = text::count_of(several.len(), "node");
            Err(Problem::usage(format!("\"{typed}\" fits {count}: {names}")).next("Give more of the name."))
        }
    }
}
