//! Where a preview's catalogs come from.

use async_trait::async_trait;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Revision;
use super::inputs::Recorded;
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
}

#[async_trait]
pub trait Catalogs: Send + Sync {
    /// With `own_names`, it records what it reads of the node.
    async fn compile(&self, revision: &Revision, node: &NodeInput, own_names: Option<Vec<&str>>) -> Attempt;
}

pub struct RealCatalogs {
    compiler: Compiler,
    /// What every compile takes for the present.
    now: Timestamp,
}

impl RealCatalogs {
    pub fn new(compiler: Compiler) -> Self {
        Self { compiler, now: Timestamp::now() }
    }
}

#[async_trait]
impl Catalogs for RealCatalogs {
    async fn compile(&self, revision: &Revision, node: &NodeInput, own_names: Option<Vec<&str>>) -> Attempt {
        #[derive(Deserialize)]
        struct Reply {
            compiled: Option<Compiled>,
            #[serde(default)]
            fault: PuppetFault,
            #[serde(default)]
            secrets: Vec<Value>,
            inputs: Option<Recorded>,
        }
        let with = json!({"names": own_names, "now": self.now.as_second()});
        match self.compiler.call::<Reply>("preview", &revision.environment, node, with).await {
            Ok(Reply { compiled: Some(mut compiled), inputs, .. }) => {
                Attempt { secrets: std::mem::take(&mut compiled.secrets), outcome: Ok(compiled), inputs }
            }
            Ok(Reply { fault, secrets, inputs, .. }) => {
                Attempt { outcome: Err(fault.within(&revision.environment)), inputs, secrets }
            }
            Err(fault) => {
                let fault = PuppetFault { kind: PuppetFault::EVALUATOR.into(), ..fault };
                Attempt { outcome: Err(fault), inputs: None, secrets: Vec::new() }
            }
        }
    }
}
