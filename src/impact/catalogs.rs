//! Where a preview's catalogs come from.

use async_trait::async_trait;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};

use super::inputs::Recorded;
use super::{Revision, Revisions};
use crate::evaluator::{Compiled, Compiler, NodeInput, PuppetFault};

/// One compile of one node.
pub struct Attempt {
    pub outcome: Result<Compiled, PuppetFault>,
    /// `None` if it is not known what it read.
    pub(super) inputs: Option<Recorded>,
    pub(super) secrets: Vec<Value>,
}

impl Attempt {
    /// For the demo.
    pub fn simulated(catalog: Value, facts_read: &[&str]) -> Self {
        let compiled = Compiled { catalog, ..Compiled::default() };
        Self { outcome: Ok(compiled), inputs: Some(Recorded::of_facts(facts_read)), secrets: Vec::new() }
    }

    async fn of(compiler: &Compiler, revision: &Revision, node: &NodeInput, with: Value) -> Self {
        #[derive(Deserialize)]
        struct Reply {
            compiled: Option<Compiled>,
            #[serde(default)]
            fault: PuppetFault,
            #[serde(default)]
            secrets: Vec<Value>,
            inputs: Option<Recorded>,
        }
        match compiler.call::<Reply>("preview", &revision.environment, node, with).await {
            Ok(Reply { compiled: Some(mut compiled), inputs, .. }) => {
                Self { secrets: std::mem::take(&mut compiled.secrets), outcome: Ok(compiled), inputs }
            }
            Ok(Reply { fault, secrets, inputs, .. }) => {
                Self { outcome: Err(fault.within(&revision.environment)), inputs, secrets }
            }
            Err(fault) => {
                let fault = PuppetFault { kind: PuppetFault::EVALUATOR.into(), ..fault };
                Self { outcome: Err(fault), inputs: None, secrets: Vec::new() }
            }
        }
    }
}

#[async_trait]
pub trait Catalogs: Send + Sync {
    /// The node's old and new catalog. With `own_names`, each compile records what it reads of the node.
    async fn compile(&self, revisions: &Revisions, node: &NodeInput, own_names: Option<Vec<&str>>) -> [Attempt; 2];
}

pub struct RealCatalogs {
    /// One for each revision, since Ruby loads a module's types and helpers only once.
    compilers: [Compiler; 2],
    /// What every compile takes for the present.
    now: Timestamp,
}

impl RealCatalogs {
    pub fn new(compiler: Compiler) -> Self {
        Self { compilers: compiler.halves(), now: Timestamp::now() }
    }
}

#[async_trait]
impl Catalogs for RealCatalogs {
    async fn compile(&self, revisions: &Revisions, node: &NodeInput, own_names: Option<Vec<&str>>) -> [Attempt; 2] {
        let with = json!({"names": own_names, "now": self.now.as_second()});
        let [old, new] = &self.compilers;
        let from = Attempt::of(old, &revisions.from, node, with.clone());
        futures::future::join(from, Attempt::of(new, &revisions.to, node, with)).await.into()
    }
}
