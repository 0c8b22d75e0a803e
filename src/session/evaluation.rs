//! Puppet's evaluator for this session, and its questions to PuppetDB.

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::{Map, Value};

use super::Session;
use crate::evaluator::{Host, Launcher, PuppetFault};
use crate::jobs::builder::Evaluation;
use crate::pql::{self, Entity, Query, Scope};
use crate::problem::{Problem, Result};

impl Session {
    /// Even in the demo it runs real code on this machine, so the machine's policy decides.
    pub fn evaluation(&self) -> Result<Evaluation> {
        let launcher = Launcher::new(&self.machine_policy().permit()?, self.settings())?;
        let external = self.settings().classify.external.as_ref();
        let classifier = external.map(|external| self.external(external).map(Arc::new)).transpose()?;
        Ok(Evaluation { launcher, host: Arc::new(self.clone()), classifier })
    }

    async fn rows_for_code(&self, query: &Value) -> Result<Vec<Value>> {
        let query = match (query, query[0].as_str(), query[1].as_str()) {
            (Value::String(text), ..) => Some(pql::parse(text)?),
            (_, Some("from"), Some(name)) => {
                name.parse::<Entity>().ok().and_then(|entity| pql::from_json_form(entity, query))
            }
            _ => None,
        };
        let query = query.ok_or_else(|| Problem::usage("this query cannot be read").next("Write it in PQL."))?;
        self.source_for_code().await?.rows(&query).await
    }

    async fn facts_for_code(&self, certnames: &Value) -> Result<Map<String, Value>> {
        let names = certnames.as_array().into_iter().flatten().filter_map(Value::as_str);
        let query = Scope::of_names(names).narrow(Query::of(Entity::Inventory).select(["certname", "facts"]));
        let rows: Vec<Value> = self.source_for_code().await?.rows(&query).await?;
        Ok(rows
            .into_iter()
            .filter_map(|mut row| Some((row["certname"].as_str()?.to_owned(), row["facts"].take())))
            .collect())
    }
}

#[async_trait]
impl Host for Session {
    async fn answer(&self, name: &str, with: Value) -> Result<Value, PuppetFault> {
        let answer = match name {
            "puppetdb_query" | "puppetdb_fact" if !with[1].is_null() => {
                Err(Problem::usage("Bolt's named PuppetDB instances are not supported").next("Use a context for each."))
            }
            "puppetdb_query" => self.rows_for_code(&with[0]).await.map(Into::into),
            "puppetdb_fact" => self.facts_for_code(&with[0]).await.map(Into::into),
            _ => return ().answer(name, with).await,
        };
        answer
            .map_err(|problem| PuppetFault { kind: "bolt/puppetdb-error".into(), ..problem.within("PuppetDB").into() })
    }
}
