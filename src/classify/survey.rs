//! Intended against applied classes, for one node or a fleet.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use futures::{StreamExt, stream};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::external::{EncResult, EncResults};
use super::intent::normal_name;
use super::variables::{NodeFacts, Projection};
use super::verdict::Names;
use super::{Classification, Classifier, NodeClasses, NodeToClassify};
use crate::pql::{Entity, Expr, Field, LONGEST_COLUMN, Path, Query, Scope, SelectedColumn};
use crate::problem::Result;
use crate::source::Source;
use crate::text;

const CLASSIFIERS_AT_ONCE: usize = 8;

type Applied = HashMap<String, Vec<Arc<str>>>;

impl Classifier {
    /// Worst first. A node whose data is broken has an error of its own and does not stop the others.
    pub async fn survey(self: &Arc<Self>, source: &dyn Source, scope: &Scope) -> Result<Vec<NodeClasses>> {
        self.survey_with(source, scope, &EncResults::default()).await
    }

    pub async fn survey_with(
        self: &Arc<Self>,
        source: &dyn Source,
        scope: &Scope,
        known: &EncResults,
    ) -> Result<Vec<NodeClasses>> {
        // Whole fact sets are large. A blank node shows which facts the repository asks for, and real nodes may then
        // turn out to need a few more.
        let nothing = Projection::of(BTreeSet::new());
        let node = NodeFacts { projection: Some(nothing.clone()), ..NodeFacts::default() };
        self.work(|classifier| Ok(classifier.intent(&NodeToClassify { node, verdict: EncResult::default() }).ok()))
            .await?;
        let mut projection = Projection::of(nothing.lacking());
        let (applied, mut nodes) = tokio::try_join!(applied_classes(source, scope), facts(source, scope, &projection))?;
        let applied = Arc::new(applied);
        loop {
            let judge = |node: NodeFacts| async move { (self.verdict(&node.certname, known).await, node) };
            let judged: Vec<_> = stream::iter(nodes).map(judge).buffer_unordered(CLASSIFIERS_AT_ONCE).collect().await;
            let applied = applied.clone();
            let rows = self.work(move |classifier| Ok(classifier.compare_all(judged, &applied))).await?;
            if projection.lacking().is_empty() {
                return Ok(rows);
            }
            projection = Projection::of(&projection.fetched | &projection.lacking());
            nodes = facts(source, scope, &projection).await?;
        }
    }

    pub async fn explain(
        self: &Arc<Self>,
        source: &dyn Source,
        certname: &str,
    ) -> Result<(Classification, NodeClasses)> {
        self.explain_with(source, certname, &EncResults::default()).await
    }

    pub async fn explain_with(
        self: &Arc<Self>,
        source: &dyn Source,
        certname: &str,
        known: &EncResults,
    ) -> Result<(Classification, NodeClasses)> {
        let scope = Scope::of_names([certname]);
        let (subject, applied) =
            tokio::try_join!(self.subject_with(source, certname, known), applied_classes(source, &scope))?;
        let mut intent = self.work(move |classifier| classifier.intent(&subject)).await?;
        let mut compared = [self.compare(certname.into(), Ok(&intent), applied.get(certname), &mut Names::default())];
        self.flag_roleless(&mut compared);
        let [compared] = compared;
        intent.remarks.unknown.extend(compared.unknown.iter().cloned());
        Ok((intent, compared))
    }

    fn compare_all(&self, nodes: Vec<(Result<EncResult>, NodeFacts)>, applied: &Applied) -> Vec<NodeClasses> {
        let mut names = Names::default();
        let compare = |(verdict, node): (Result<EncResult>, NodeFacts)| {
            let certname = node.certname.clone();
            let intent = verdict.and_then(|verdict| self.intent(&NodeToClassify { node, verdict }));
            let catalog = applied.get(&certname);
            self.compare(certname, intent.as_ref().map_err(|problem| problem.cause.clone()), catalog, &mut names)
        };
        let mut rows: Vec<_> = nodes.into_iter().map(compare).collect();
        self.flag_roleless(&mut rows);
        rows.sort_by(|a, b| a.state.cmp(&b.state).then_with(|| text::natural_order(&a.certname, &b.certname)));
        rows
    }
}

async fn applied_classes(source: &dyn Source, scope: &Scope) -> Result<Applied> {
    #[derive(Deserialize)]
    struct Row {
        certname: String,
        title: String,
    }
    let query = Query::of(Entity::Resources).select(["certname", "title"]).and(Expr::equals("type", "Class"));
    let mut applied = Applied::new();
    let mut names = Names::default();
    let take = |Row { certname, title }| {
        // Every catalog has these two.
        let class = Some(normal_name(&title)).filter(|class| class != "main" && class != "settings");
        applied.entry(certname).or_default().extend(class.map(|class| names.share(&class)));
    };
    source.each(&scope.narrow(query), take).await?;
    for classes in applied.values_mut() {
        classes.sort();
    }
    Ok(applied)
}

async fn facts(source: &dyn Source, scope: &Scope, projection: &Arc<Projection>) -> Result<Vec<NodeFacts>> {
    let column = |name: &String| {
        let path = Path::keys([name]);
        let is_writable = name != Projection::EVERY_FACT && path.is_writable();
        Some(SelectedColumn::from(Field::fact(path)))
            .filter(|column| is_writable && column.key().len() <= LONGEST_COLUMN)
    };
    let query = |facts: Vec<SelectedColumn>| {
        let always = ["certname", "environment", "trusted"].map(SelectedColumn::from);
        scope.narrow(Query::of(Entity::Inventory).select(always.into_iter().chain(facts)))
    };
    let Some(columns) = projection.fetched.iter().map(column).collect::<Option<Vec<_>>>() else {
        return source.rows(&query(vec!["facts".into()])).await;
    };
    let keys: Vec<String> = columns.iter().map(SelectedColumn::key).collect();
    let mut nodes = Vec::new();
    let take = |mut row: Map<String, Value>| {
        let mut cell = |key: &str| row.get_mut(key).map(Value::take).unwrap_or_default();
        nodes.push(NodeFacts {
            certname: cell("certname").as_str().unwrap_or_default().into(),
            environment: cell("environment"),
            trusted: cell("trusted"),
            facts: projection.fetched.iter().zip(&keys).map(|(name, key)| (name.clone(), cell(key))).collect(),
            projection: Some(projection.clone()),
        });
    };
    source.each(&query(columns), take).await?;
    Ok(nodes)
}
