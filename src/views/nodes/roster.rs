//! The nodes of a scope, kept fresh by asking only for what changed.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;

use crate::model::Node;
use crate::pql::{Entity, Expr, Op};
use crate::problem::Result;
use crate::source::queries::ScopedSource;
use crate::source::watermark::Watermark;
use crate::text;

/// Enough to fill a screen.
const FIRST_ROWS: usize = 100;
const PROGRESS_EVERY: Duration = Duration::from_millis(200);

#[derive(Clone, Default)]
pub struct NodeCache {
    /// In natural order.
    pub nodes: Vec<Arc<Node>>,
    asked: Option<Watermark>,
}

impl NodeCache {
    /// Returns a test for the nodes that changed, or `None` after loading them all. `state` may let inactive nodes
    /// in. `progress` sees the first load grow.
    pub async fn refresh(
        &mut self,
        scoped: &ScopedSource,
        state: Option<Expr>,
        progress: impl FnMut(&[Arc<Node>]) + Send,
    ) -> Result<Option<Expr>> {
        let Some(asked) = self.asked else {
            // Asked side by side to save a round trip; the overlap covers the difference.
            let (now, nodes) = tokio::try_join!(scoped.source.server_time(), fetch(scoped, state, progress))?;
            self.replace(nodes, Watermark::new(now));
            return Ok(None);
        };
        let now = scoped.source.server_time().await?;
        // Deactivating a node leaves no time stamp that can be queried, so only a count can notice it.
        if let Some((since, asked)) = asked.advanced(now).filter(|_| state.is_none()) {
            let changed = changed_since(since);
            if let Some(nodes) = self.merged(scoped, &changed).await? {
                self.replace(nodes, asked);
                return Ok(Some(changed));
            }
        }
        self.replace(fetch(scoped, state, |_| ()).await?, Watermark::new(now));
        Ok(None)
    }

    /// `None` if the changes do not add up to the scope's count: a node was deactivated, or time changed its status.
    async fn merged(&self, scoped: &ScopedSource, changed: &Expr) -> Result<Option<Vec<Arc<Node>>>> {
        let may_have_left = async {
            if scoped.scope.is_everything() {
                Ok(Vec::new())
            } else {
                scoped.unscoped().names(Entity::Nodes, changed.clone()).await
            }
        };
        let fresh = async { scoped.source.rows::<Arc<Node>>(&scoped.query(&projection(""), changed.clone())?).await };
        let (fresh, may_have_left, count) = tokio::try_join!(fresh, may_have_left, scoped.count(Entity::Nodes, None))?;
        let outdated: HashSet<&String> = fresh.iter().map(|node| &node.certname).chain(&may_have_left).collect();
        let kept = self.nodes.iter().filter(|node| !outdated.contains(&node.certname));
        let nodes: Vec<Arc<Node>> = kept.chain(&fresh).cloned().collect();
        Ok((nodes.len() == count).then_some(nodes))
    }

    fn replace(&mut self, mut nodes: Vec<Arc<Node>>, asked: Watermark) {
        nodes.sort_by(|a, b| text::natural_order(&a.certname, &b.certname));
        *self = Self { nodes, asked: Some(asked) };
    }
}

fn projection(more_fields: &str) -> String {
    format!("nodes[{}{more_fields}] {{}}", Node::FIELDS)
}

/// `report_timestamp` will not do: it is the agent's time, and misses a report that arrives late.
fn changed_since(time: Timestamp) -> Expr {
    let after = |field: &'static str| Expr::compare(field, Op::Gt, time);
    after("facts_timestamp")
        .or(after("catalog_timestamp"))
        .or(Expr::certname_in(Entity::Reports, after("receive_time")))
}

async fn fetch(
    scoped: &ScopedSource,
    state: Option<Expr>,
    mut progress: impl FnMut(&[Arc<Node>]) + Send,
) -> Result<Vec<Arc<Node>>> {
    let query = crate::pql::parse(&projection(if state.is_some() { ", deactivated, expired" } else { "" }))?;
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
    Ok(nodes)
}
