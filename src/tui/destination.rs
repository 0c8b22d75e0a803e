//! The palette's entries that are not actions: screens to open, and jobs to run on the selected nodes.

use std::sync::Arc;

use super::{BoxedScreen, Console, Key};
use crate::launch::targets::Selection;
use crate::pql::Scope;
use crate::problem::Problem;

/// The nodes that the current page has selected, and its notes on how they were chosen.
pub(super) type SelectedNodes = Option<(Scope, Vec<String>)>;
type Go = dyn Fn(SelectedNodes, &mut Console) + Send + Sync;

#[derive(Clone)]
pub struct Destination {
    pub name: String,
    pub help: String,
    pub key: Option<Key>,
    pub(super) go: Arc<Go>,
}

impl Destination {
    pub fn new(name: &str, help: &str, go: impl Fn(Option<Scope>, &mut Console) + Send + Sync + 'static) -> Self {
        let go = move |selected: SelectedNodes, console: &mut Console| go(selected.map(|(nodes, _)| nodes), console);
        Self { name: name.into(), help: help.into(), key: None, go: Arc::new(go) }
    }

    pub fn page(name: &str, help: &str, page: impl Fn() -> BoxedScreen + Send + Sync + 'static) -> Self {
        Self::new(name, help, move |_, console| console.open(page()))
    }

    /// For a job. `go` gets the same targets as the Run key would.
    pub fn on_nodes(name: &str, help: &str, go: impl Fn(Selection, &mut Console) + Send + Sync + 'static) -> Self {
        let go = move |selected: SelectedNodes, console: &mut Console| match selected {
            Some((nodes, notes)) => go(console.selection(nodes, notes), console),
            None => console.complain(
                Problem::usage("no nodes are selected here").next("Mark some, or move to a row that stands for nodes."),
            ),
        };
        Self { name: name.into(), help: help.into(), key: None, go: Arc::new(go) }
    }
}
