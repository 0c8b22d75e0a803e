//! The nodes of a scope, without their details.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::model::Node;
use crate::pql::{self, Expr};
use crate::problem::Result;
use crate::source::queries::ScopedSource;
use crate::text;

/// Enough to fill a screen.
const FIRST_ROWS: usize = 100;
const PROGRESS_EVERY: Duration = Duration::from_millis(200);

/// In natural order. `state` may let inactive nodes in, and `progress` sees the list grow.
///
/// A refresh asks for them all again. That reads one report for each node, where asking for the nodes that have
/// reported since would read the whole history: `receive_time` has no index.
pub async fn fetch(
    scoped: &ScopedSource,
    state: Option<Expr>,
    with_facts_timestamp: bool,
    mut progress: impl FnMut(&[Arc<Node>]) + Send,
) -> Result<Vec<Arc<Node>>> {
    let mut fields = vec![Node::FIELDS];
    fields.extend(state.is_some().then_some("deactivated, expired"));
    fields.extend(with_facts_timestamp.then_some("facts_timestamp"));
    let query = pql::parse(&format!("nodes[{}] {{}}", fields.join(", ")))?;
    let mut nodes = Vec::new();
    let mut reported = Instant::now();
    let take = |node: Arc<Node>| {
        nodes.push(node);
        if nodes.len() == FIRST_ROWS || (nodes.len() % FIRST_ROWS == 1 && reported.elapsed() > PROGRESS_EVERY) {
            progress(&nodes);
            reported = Instant::now();
        }
    };
    scoped.source.each(&scoped.scope.narrow(query.and(state)), take).await?;
    nodes.sort_by(|a, b| text::natural_order(&a.certname, &b.certname));
    Ok(nodes)
}
