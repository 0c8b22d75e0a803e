//! The pages of fact paths and of one fact's values.

use serde_json::Value;

use super::parts::labelled;
use crate::model::value_text;
use crate::pql::{Path, Scope};
use crate::source::mask::MASK;
use crate::source::queries::FactPath;
use crate::text::fit;
use crate::tui::widgets::List;
use crate::tui::{Action, BoxedScreen, QueryContext, Rich, Screen, Tone};
use crate::views::display::{LONGEST_INLINE, folded};
use crate::views::facts::{FactList, FactValueList, NO_VALUE, ValueShare, spread};
use crate::views::named_nodes;

pub fn facts() -> BoxedScreen {
    let top_level = async |context: QueryContext| FactPath::top_level(&context.scoped()).await;
    List::of(FactList)
        .starting_with("Reading the paths inside these facts.", top_level)
        .on(Action::Open, "values", |fact, console| console.open(values(fact.path.clone())))
        .boxed()
}

fn values(path: Path) -> BoxedScreen {
    let name = fit(&path.to_string(), LONGEST_INLINE);
    List::of(FactValueList { path: path.clone(), only_missing: false })
        .heading(move |rows, _| vec![Rich::new(&name, Tone::Title).and(format!("  {}", spread(rows)), Tone::Dim)])
        .detail(4, |row, _| description(row))
        .nodes(move |rows| Ok(nodes_with(&path, rows)))
        .boxed()
}

fn description(row: &ValueShare) -> Vec<Rich> {
    let value = row.fact.value.as_ref().map_or(NO_VALUE.into(), |value| fit(&value.to_string(), LONGEST_INLINE));
    vec![labelled("value", value.into()), labelled("on", folded(&row.fact.nodes))]
}

/// A test on the fact stays true as the fleet changes. Names serve where there can be none.
fn nodes_with(path: &Path, rows: &[&ValueShare]) -> Scope {
    if let [only] = rows
        && let Some(test) = test_for(path, only.fact.value.as_ref())
    {
        return test;
    }
    let name =
        |row: &ValueShare| row.fact.value.as_ref().map_or(NO_VALUE.into(), |value| value_text(value).into_owned());
    named_nodes(&path.to_string(), rows.iter().map(|row| (name(row), &row.fact.nodes)))
}

/// `None` where PQL cannot say it, or the value is masked.
fn test_for(path: &Path, value: Option<&Value>) -> Option<Scope> {
    if !path.is_writable() {
        return None;
    }
    match value {
        None => Some(Scope::fact_missing(path)),
        Some(Value::Array(_) | Value::Object(_)) => None,
        Some(Value::String(text)) if text.contains(MASK) => None,
        Some(value) => Scope::fact(path, value).ok(),
    }
}
