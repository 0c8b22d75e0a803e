//! Intended against applied classes, for one node or a fleet.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use futures::{StreamExt, stream};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::external::{EncResult, EncResults};
use super::intent::normal_name;
use super::variables::{NodeFacts, Projection};
use super::{Classification, Classifier, Inclusion, NodeToClassify};
use crate::pql::{Entity, Expr, Field, LONGEST_COLUMN, Path, Query, Scope, SelectedColumn};
use crate::problem::Result;
use crate::source::Source;
use crate::text;

const CLASSIFIERS_AT_ONCE: usize = 8;

/// Worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::VariantArray)]
#[serde(rename_all = "snake_case")]
pub enum Agreement {
    Error,
    Differs,
    NoCatalog,
    Agrees,
}

#[derive(Clone, Debug, Serialize)]
pub struct NodeClasses {
    pub certname: String,
    pub role: Option<String>,
    pub state: Agreement,
    /// This and the other lists of classes are sorted.
    pub intended: Vec<Arc<str>>,
    pub applied: Vec<Arc<str>>,
    /// Intended, but not in the catalog.
    pub missing: Vec<Arc<str>>,
    /// In the catalog, although the site's code no longer gives it.
    pub extra: Vec<Arc<str>>,
    pub unknown: Vec<String>,
    pub error: Option<String>,
    #[serde(skip)]
    pub files: Vec<Arc<str>>,
}

/// One copy of each class name, however many nodes have it.
#[derive(Default)]
struct Names(HashSet<Arc<str>>);

impl Names {
    fn share(&mut self, name: &str) -> Arc<str> {
        self.0.get(name).cloned().unwrap_or_else(|| {
            let name: Arc<str> = name.into();
            self.0.insert(name.clone());
            name
        })
    }
}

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
        let intent = self.work(move |classifier| classifier.intent(&subject)).await?;
        let compared = self.compare(certname.into(), Ok(&intent), &applied, &mut Names::default());
        Ok((intent, compared))
    }

    fn compare_all(&self, nodes: Vec<(Result<EncResult>, NodeFacts)>, applied: &Applied) -> Vec<NodeClasses> {
        let mut names = Names::default();
        let compare = |(verdict, node): (Result<EncResult>, NodeFacts)| {
            let certname = node.certname.clone();
            let intent = verdict.and_then(|verdict| self.intent(&NodeToClassify { node, verdict }));
            self.compare(certname, intent.as_ref().map_err(|problem| problem.cause.clone()), applied, &mut names)
        };
        let mut rows: Vec<_> = nodes.into_iter().map(compare).collect();
        rows.sort_by(|a, b| a.state.cmp(&b.state).then_with(|| text::natural_order(&a.certname, &b.certname)));
        rows
    }

    fn compare(
        &self,
        certname: String,
        intent: Result<&Classification, String>,
        applied: &Applied,
        names: &mut Names,
    ) -> NodeClasses {
        let catalog = applied.get(&certname);
        let blank = Classification::default();
        let (intent, error) = intent.map_or_else(|error| (&blank, Some(error)), |intent| (intent, None));
        let with_fate = |test: fn(&Inclusion) -> bool| -> BTreeSet<&str> {
            intent.classes.iter().filter(|row| test(&row.fate)).map(|row| &*row.class).collect()
        };
        let possible = with_fate(|fate| !matches!(fate, Inclusion::Dropped { .. }));
        let dropped = with_fate(|fate| matches!(fate, Inclusion::Dropped { .. }));
        let intended: Vec<_> =
            with_fate(|fate| *fate == Inclusion::Included).into_iter().map(|name| names.share(name)).collect();
        // Component modules include classes in ways that cannot be followed, so theirs are never called extra.
        let is_extra =
            |class: &str| !possible.contains(class) && (dropped.contains(class) || self.settings.is_site_class(class));
        let (missing, extra): (Vec<_>, Vec<_>) =
            catalog.filter(|_| error.is_none()).map_or_else(Default::default, |catalog| {
                let missing = intended.iter().filter(|class| catalog.binary_search(class).is_err());
                (missing.cloned().collect(), catalog.iter().filter(|class| is_extra(class)).cloned().collect())
            });
        let state = match catalog {
            _ if error.is_some() => Agreement::Error,
            None => Agreement::NoCatalog,
            Some(_) if missing.is_empty() && extra.is_empty() => Agreement::Agrees,
            Some(_) => Agreement::Differs,
        };
        NodeClasses {
            certname,
            role: intent.role.as_ref().map(|(role, _)| role.clone()),
            state,
            intended,
            applied: catalog.cloned().unwrap_or_default(),
            missing,
            extra,
            unknown: intent.remarks.unknown.iter().cloned().collect(),
            error,
            files: intent.files.clone(),
        }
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
