//! What choosing targets asks of PuppetDB.

use std::collections::HashMap;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;

use crate::model::{Node, value_text};
use crate::pql::{Entity, Expr, Field, LONGEST_COLUMN, Path, Query, Scope};
use crate::problem::{Problem, Result, UserOption};
use crate::session::Session;
use crate::source::Source;
use crate::text;

/// The facts in which masterless sites usually keep a node's stage.
const STAGE_FACTS: [&str; 2] = ["environment", "envname"];

#[derive(Deserialize)]
struct Fact {
    certname: String,
    name: String,
    value: Value,
}

pub struct SessionFleet<'a>(pub &'a Session);

impl SessionFleet<'_> {
    async fn source(&self) -> Result<Arc<dyn Source>> {
        self.0.source().await
    }

    /// In natural order. A query can lift PuppetDB's own filter on inactive nodes, so they are left out here too.
    pub async fn active_nodes(&self, scope: &Scope) -> Result<Vec<String>> {
        self.0.check_scope(scope).await?;
        let query = scope.narrow(Query::of(Entity::Nodes).select(["certname", "deactivated", "expired"]));
        let nodes: Vec<Node> = self.source().await?.rows(&query).await?;
        let mut names: Vec<String> = nodes.into_iter().filter(Node::is_active).map(|node| node.certname).collect();
        names.sort_by(|a, b| text::natural_order(a, b));
        Ok(names)
    }

    /// Masterless nodes all have Puppet's default environment, so `-e production` would take in staging too.
    pub async fn check_environment(&self, scope: &Scope, wanted: &str) -> Result<()> {
        if self.0.naming().environment_fact.is_some() {
            return Ok(());
        }
        let mut facts = self.facts(scope, &STAGE_FACTS).await?;
        facts.retain(|fact| !fact.value.is_null() && value_text(&fact.value) != wanted);
        facts.sort_by(|a, b| a.certname.cmp(&b.certname).then(b.name.cmp(&a.name)));
        facts.dedup_by(|a, b| a.certname == b.certname);
        let Some(Fact { certname, name, value }) = facts.first() else { return Ok(()) };
        let count = text::count_of(facts.len(), "node");
        let value = text::fit(&value.to_string(), 60);
        Err(Problem::refused(format!(
            "Puppet's environment is {wanted}, but a fact disagrees on {count}: {certname} has {name} = {value}"
        ))
        .next(format!(
            "If that fact holds the stage, set environment_fact = \"{name}\" under [fleet], or use {} {name}={wanted}.",
            UserOption::Fact
        )))
    }

    async fn facts(&self, scope: &Scope, names: &[&str]) -> Result<Vec<Fact>> {
        let query = Query::of(Entity::Facts).select(["certname", "name", "value"]);
        self.source().await?.rows(&scope.narrow(query.and(Expr::one_of("name", names.iter().copied())))).await
    }
}

/// For the inventory's `puppetdb` plugin.
impl SessionFleet<'_> {
    pub async fn certnames(&self, query: &str) -> Result<Vec<String>> {
        self.active_nodes(&plugin_scope(query)?).await
    }

    pub async fn fact(&self, query: &str, path: &[&str]) -> Result<HashMap<String, Value>> {
        let scope = plugin_scope(query)?;
        let column = Field::fact(Path::keys(path.iter().copied()));
        let key = column.to_string();
        let is_word =
            |key: &&str| key.starts_with(char::is_alphabetic) && key.chars().all(|c| c.is_alphanumeric() || c == '_');
        if key.len() <= LONGEST_COLUMN && path.iter().all(is_word) {
            let query = scope.narrow(Query::of(Entity::Inventory).select([Field::from("certname"), column]));
            let rows: Vec<Value> = self.source().await?.rows(&query).await?;
            return Ok(rows.iter().map(|row| (value_text(&row["certname"]).into(), row[&key].clone())).collect());
        }
        // What cannot be a column is dug out of the whole fact.
        let (name, below) = path.split_at(path.len().min(1));
        let pointer: String =
            below.iter().map(|key| format!("/{}", key.replace('~', "~0").replace('/', "~1"))).collect();
        let facts = self.facts(&scope, name).await?.into_iter();
        Ok(facts.filter_map(|fact| Some((fact.certname, fact.value.pointer(&pointer)?.clone()))).collect())
    }
}

fn plugin_scope(query: &str) -> Result<Scope> {
    if query.trim().is_empty() {
        return Err(Problem::usage("the puppetdb plugin's `query` is empty").next("Every node is `nodes {}`."));
    }
    Scope::parse(query)
}
