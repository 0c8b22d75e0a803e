//! Sampling and spreading a run's nodes by the value of a fact.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use crate::bolt::inventory::TargetName;
use crate::model::{Status, value_text};
use crate::pql::{Entity, Path, Scope};
use crate::problem::{Problem, Result};
use crate::run::Spread;
use crate::session::Session;
use crate::source::mask::MASK;
use crate::source::queries::fact_values;
use crate::text;

/// The first node with each value, and a note for the summary. A silent node is taken only where all its like are.
pub(super) async fn sample(
    session: &Session,
    names: Vec<TargetName>,
    fact: &Path,
) -> Result<(Vec<TargetName>, String)> {
    let keys: Vec<String> = names.iter().map(TargetName::key).collect();
    let values = values_of(session, &keys, fact).await?;
    let source = session.source().await?;
    let silent = Scope::status(Status::Unreported, source.cutoff(session.settings().fleet.unreported_after));
    let silent = session.fleet(source, silent).names(Entity::Nodes, None).await?;
    let silent: HashSet<&String> = silent.iter().collect();

    let mut order = Vec::from_iter(0..keys.len());
    order.sort_by_key(|&node| silent.contains(&keys[node]));
    let mut seen = HashSet::new();
    order.retain(|&node| seen.insert(values.get(&keys[node])));
    order.sort_unstable();
    let lacking = if seen.contains(&None) { ", and one of those without it" } else { "" };
    let note = format!("a sample of {}: one for each value of {fact}{lacking}", text::count_of(names.len(), "node"));
    Ok((order.into_iter().map(|node| names[node].clone()).collect(), note))
}

/// Gives a warning for the summary, if some nodes lack the fact.
pub async fn fill_spread(session: &Session, spread: &mut Spread, names: &[&str]) -> Result<Option<String>> {
    let keys: Vec<String> = names.iter().map(|name| name.to_lowercase()).collect();
    let values = values_of(session, &keys, &Path::parse(&spread.fact)?).await?;
    let known = names.iter().zip(&keys).filter_map(|(&name, key)| Some((name.to_owned(), values.get(key)?.clone())));
    spread.values = Arc::new(known.collect());
    let lacking = names.len() - spread.values.len();
    let nodes = text::count_of(lacking, "node");
    Ok((lacking > 0).then(|| format!("{} is not known for {nodes}, so no two of those share a batch", spread.fact)))
}

/// By certname, for the nodes that have it.
async fn values_of(session: &Session, certnames: &[String], fact: &Path) -> Result<HashMap<String, String>> {
    let asked = async { fact_values(&session.fleet(session.source().await?, Scope::of_names(certnames)), fact).await };
    let found = asked.await.map_err(|problem| problem.within(format!("cannot read the fact {fact}")))?;
    let known = found.into_iter().filter(|(_, value)| !value.is_null());
    let values: HashMap<String, String> = known.map(|(name, value)| (name, value_text(&value).into())).collect();
    if values.is_empty() {
        return Err(Problem::usage(format!("none of these nodes has the fact {fact}"))
            .next("`pupdeck facts` lists the facts. A target must be named by its certname."));
    }
    if values.values().any(|value| value == MASK) {
        return Err(Problem::usage(format!("the fact {fact} is masked, so its values cannot be told apart"))
            .next("Choose another fact."));
    }
    Ok(values)
}
