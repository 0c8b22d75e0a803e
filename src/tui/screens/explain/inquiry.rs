//! A screen's questions to the classifier. Background refreshes read files again, but rerun no program.

use std::sync::{Arc, Mutex, PoisonError};

use crate::classify::{Classification, Classifier, EncResults, NodeClasses, NodeToClassify};
use crate::pql::Scope;
use crate::problem::Result;
use crate::tui::widgets::{List, TableView};
use crate::tui::{Action, Console, QueryContext};

/// Holds what an external classifier program has said since the scope last changed.
#[derive(Clone, Default)]
pub struct NodeClassifier(Arc<Mutex<(Scope, Arc<EncResults>)>>);

impl NodeClassifier {
    /// A list with an inquiry of its own.
    pub fn list<T, F>(
        title: impl Into<String>,
        table: TableView<T>,
        fetch: impl Fn(Self, QueryContext) -> F + Send + Sync + 'static,
    ) -> List<T>
    where
        T: Send + Sync + 'static,
        F: Future<Output = Result<Vec<T>>> + Send + 'static,
    {
        let inquiry = Self::default();
        let refreshed = inquiry.clone();
        List::new(title, table, move |context| fetch(inquiry.clone(), context)).on_list(
            Action::Refresh,
            "refresh",
            move |console| refreshed.start_afresh(console),
        )
    }

    /// For the refresh key, which a screen can tell from the timer only by offering it.
    pub fn start_afresh(&self, console: &mut Console) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = Default::default();
        console.fleet_changed();
    }

    fn verdicts(&self, scope: &Scope) -> Arc<EncResults> {
        let mut held = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if held.0 != *scope {
            *held = (scope.clone(), Arc::default());
        }
        held.1.clone()
    }

    pub async fn survey(self, context: QueryContext) -> Result<(Arc<Classifier>, Vec<NodeClasses>)> {
        let classifier = context.session.classifier().await?;
        let nodes = classifier.survey_with(&*context.source, &context.scope, &self.verdicts(&context.scope)).await?;
        Ok((classifier, nodes))
    }

    pub async fn explain(self, context: QueryContext, certname: String) -> Result<(Classification, NodeClasses)> {
        context
            .session
            .classifier()
            .await?
            .explain_with(&*context.source, &certname, &self.verdicts(&context.scope))
            .await
    }

    pub async fn look_up<T: Send + 'static>(
        self,
        context: QueryContext,
        certname: String,
        look_up: impl FnOnce(&Classifier, &NodeToClassify) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let classifier = context.session.classifier().await?;
        let subject = classifier.subject_with(&*context.source, &certname, &self.verdicts(&context.scope)).await?;
        classifier.work(move |classifier| look_up(classifier, &subject)).await
    }
}
