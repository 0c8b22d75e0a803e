//! Tells an empty answer from a selector that picks no node, since a misspelt one would read as good news.

use super::{Invocation, output};
use crate::pql::{Entity, Scope};
use crate::source::queries::ScopedSource;
use crate::text;

/// For a command that found nothing: says so if no node is in the scope.
///
/// It costs a query. The command has its answer already, so a failure of that query is passed over.
pub async fn check(call: &Invocation, scope: &Scope) {
    if scope.is_everything() {
        return;
    }
    let Ok(source) = call.session.source().await else { return };
    let count = ScopedSource::new(source, scope.clone(), call.session.settings()).count(Entity::Nodes, None).await;
    if matches!(count, Ok(0)) {
        say(call, scope, "No active node");
    }
}

/// For a command that knows that no node matched. `subject` starts the sentence.
pub fn say(call: &Invocation, scope: &Scope, subject: &str) {
    let selectors = &call.selectors;
    let has_list = selectors.class.as_ref().is_some_and(|class| class.contains(','));
    let next = if has_list {
        "--class takes one value. For several, join tests with `or` in --query."
    } else if scope.parts().len() > 1 {
        "Try one selector at a time with `pupdeck nodes`."
    } else {
        "`pupdeck nodes --columns PATHS` shows what the nodes have."
    };
    output::note(format_args!("{subject} matches {}.\n{next}", text::fit(&scope.to_string(), 200)));
}
