//! The name, environment, facts and trusted data that a node compiles with. `lookup` takes them from PuppetDB.

use std::time::Duration;

use serde_json::Value;

use super::node_setup::{NodeSetup, Section};
use super::variables::UsedVariables;
use crate::classify::NodeFacts;
use crate::jobs::puppet::protocol::FACT_IS_GONE;
use crate::jobs::puppet::request::check_environment_name;
use crate::pql::{Entity, Expr, Query};
use crate::problem::{Problem, Result, UserOption};
use crate::source::Source;

const NAME_SETTINGS: [&str; 3] = ["certname", "node_name_value", "node_name_fact"];
/// PuppetDB stores these among the facts, but Facter does not give them.
const NOT_FROM_FACTER: [&str; 2] = ["trusted", "environment"];
const PATIENCE: Duration = Duration::from_secs(30);

/// What PuppetDB has under each name that the node may go by.
pub(super) async fn stored_nodes(source: &dyn Source, target: &str, setup: &NodeSetup<'_>) -> Result<Vec<NodeFacts>> {
    let names = [target, setup.agent.get("node_name_value"), setup.user.get("node_name_value")];
    let columns = ["certname", "environment", "facts", "trusted"];
    let query = Query::of(Entity::Inventory).select(columns).and(Expr::one_of("certname", names));
    let rows = tokio::time::timeout(PATIENCE, source.rows(&query)).await;
    rows.unwrap_or_else(|_| Err(Problem::failed(format!("no answer in {} seconds", PATIENCE.as_secs()))))
}

pub(super) struct Identity<'a> {
    pub name: &'a str,
    /// The section of puppet.conf that gives this name.
    section: Section<'a>,
    stored: Option<&'a NodeFacts>,
}

impl<'a> Identity<'a> {
    pub fn choose(target: &'a str, setup: &NodeSetup<'a>, stored: &'a [NodeFacts]) -> Result<Self> {
        let stored_as = |name: &str| stored.iter().find(|node| node.certname == name);
        let [likelier, other] = setup.sections_for(&NAME_SETTINGS).map(|section| {
            let name = section.get("node_name_value");
            Self { name, section, stored: stored_as(name) }
        });
        let Some(stored_target) = stored_as(target) else {
            return Ok(if likelier.stored.is_none() && other.stored.is_some() { other } else { likelier });
        };
        // A name that comes from a fact is known only once Puppet runs.
        let may_be_target = |it: &Self| it.name == target || !it.section.get("node_name_fact").is_empty();
        let own_name = likelier.name;
        match [likelier, other].into_iter().find(may_be_target) {
            Some(identity) => Ok(Self { name: target, stored: Some(stored_target), ..identity }),
            None => {
                Err(Problem::usage(format!("the node calls itself {own_name}, so it would not get {target}'s data"))
                    .next("Check that this is the right machine, and `certname` in its puppet.conf."))
            }
        }
    }

    /// Puppet's options that give this name, where `puppet apply` would take another.
    pub fn options(&self, setup: &NodeSetup) -> Vec<String> {
        let differing = NAME_SETTINGS.into_iter().filter(|name| self.section.get(name) != setup.user.get(name));
        differing.map(|name| format!("--{name}={}", self.section.get(name))).collect()
    }

    /// Only a server puts a certificate's extensions in `$trusted`.
    pub fn check_trusted(&self, setup: &NodeSetup, variables: &UsedVariables) -> Result<()> {
        let has_extensions = match self.stored {
            Some(node) => node.trusted["extensions"].as_object().is_some_and(|extensions| !extensions.is_empty()),
            None => setup.certificate_has_extensions(),
        };
        if has_extensions && variables.has("trusted.extensions") {
            let cause =
                "the checkout goes by the extensions of this node's certificate, which `puppet apply` never sees";
            return Err(Problem::usage(cause).next("Run the agent on this node, or go by a fact."));
        }
        Ok(())
    }

    /// Puppet code that fails the compilation if the node lacks a stored fact that the checkout uses.
    ///
    /// A fact that only cron's `FACTER_role=web` or the agent's settings give is absent here, and Hiera would pass
    /// over its level without a word. A fact with a new value is the node's own truth, and is let through.
    pub fn fact_guard(&self, variables: &UsedVariables) -> Option<String> {
        let facts = &self.stored?.facts;
        let has_value = |name: &&str| !facts[name].is_null() && facts[name] != "" && !NOT_FROM_FACTER.contains(name);
        let mut code = String::new();
        for name in variables.names().filter(has_value) {
            code += &format!("\nif $facts['{name}'] =~ Undef {{ fail('{FACT_IS_GONE} {name}') }}\n");
        }
        (!code.is_empty()).then_some(code)
    }

    pub fn stored_environment(&self) -> Option<&'a str> {
        self.stored.map(|node| &node.environment).and_then(Value::as_str)
    }
}

/// Who says which environment a node is in.
pub(super) struct EnvironmentClaims<'a> {
    pub run: Option<&'a str>,
    /// By the classifier that the node will ask.
    pub classifier: Option<&'a str>,
    /// By `lookup`.
    pub shown: Option<&'a str>,
}

impl<'a> EnvironmentClaims<'a> {
    pub fn settle(&self, setup: &NodeSetup<'a>, variables: &UsedVariables) -> Result<&'a str> {
        let name = match (self.run, self.classifier) {
            (Some(asked), Some(assigned)) if asked != assigned => {
                let cause = format!("the external classifier puts this node in {assigned}, not in {asked}");
                return Err(Problem::usage(cause)
                    .next(format!("Change it there, or leave out {}.", UserOption::PuppetEnvironment)));
            }
            (Some(asked), _) => return Ok(asked),
            (None, Some(assigned)) => assigned,
            (None, None) => {
                let [likelier, other] = setup.sections_for(&["environment"]).map(|section| section.get("environment"));
                if self.shown == Some(other) { other } else { likelier }
            }
        };
        check_environment_name(name)?;
        if let Some(shown) = self.shown
            && shown != name
            && variables.has("environment")
        {
            let cause = format!("the node is set to the environment {name}, but `lookup` shows its data for {shown}");
            return Err(
                Problem::usage(cause).next(format!("Say which is meant, with {}.", UserOption::PuppetEnvironment))
            );
        }
        Ok(name)
    }
}
