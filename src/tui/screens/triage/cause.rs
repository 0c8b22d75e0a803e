//! The description of a cause, and the page of its nodes.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use ratatui::layout::Size;
use serde_json::json;

use crate::impact::Suspects;
use crate::model::value_text;
use crate::pql::Scope;
use crate::problem::Result;
use crate::text::{count_of, fit, thousands};
use crate::triage::{AffectedNode, Cause, CommonAttribute, FailureSurvey, Flag};
use crate::tui::screens::browse::labelled;
use crate::tui::screens::explain::commits;
use crate::tui::screens::fleet;
use crate::tui::widgets::{Cell, Column, List, TableView};
use crate::tui::{Action, BoxedScreen, Clock, QueryContext, Rich, Screen, Tone};
use crate::views::display::short_place;
use crate::views::failures::{CauseList, describe_cure};

/// The columns of the overview and of the radiator's export.
pub const CAUSES: CauseList = CauseList::WithAttributesInCommon;
/// The most resources or places that a description lists.
const MOST_LISTED: usize = 3;

pub fn nodes_of(causes: &[&Cause]) -> Option<Scope> {
    let label = match causes {
        [] => return None,
        [only] => format!("cause: {}", fit(&only.text, 48)),
        several => count_of(several.len(), "cause"),
    };
    let names: BTreeSet<&str> = causes.iter().flat_map(|cause| cause.names()).collect();
    Some(Scope::of_names(names).labelled(label))
}

/// Where the example has no room, the cause's own text leads, as its row shows only the start of it.
pub fn description(cause: &Cause, room: Size, clock: &Clock) -> Vec<Rich> {
    let example = cause.example();
    let mut lines = summary(cause, clock);
    if lines.len() + 2 > room.height.into() {
        lines.splice(..0, Rich::from(cause.text.as_str()).wrap(room.width.into()).into_iter().take(2));
    }
    lines.push(labelled("example", Rich::new(&example.certname, Tone::Field)));
    lines.extend(Rich::lines(&example.fault.message, Tone::Error).into_iter().map(|line| labelled("", line)));
    lines.truncate(room.height.into());
    lines
}

fn summary(cause: &Cause, clock: &Clock) -> Vec<Rich> {
    let flag =
        |(flag, nodes): (Flag, usize)| Rich::new(format!("{} {}", thousands(nodes), flag.meaning()), Tone::Warning);
    let began =
        cause.since.map(|since| Rich::from(clock.full(since)).and(format!(", {}", clock.age(since)), Tone::Dim));
    let places = cause.places().into_iter().map(|(place, nodes)| (short_place(&place), nodes));
    let lines = [
        ("cure", cause.cure.as_ref().map(|cure| Rich::new(describe_cure(cure, clock), Tone::Good)).unwrap_or_default()),
        ("in common", cause.in_common.as_deref().map(in_common).unwrap_or_default()),
        ("resource", listed(cause.resources().into_iter().map(|(name, nodes)| (fit(name, 100), nodes)).collect())),
        ("declared", listed(places.collect())),
        ("note", Rich::join(cause.flags().into_iter().map(flag), " · ")),
        ("began", began.unwrap_or_default()),
    ];
    lines.into_iter().filter(|(_, line)| line.width() > 0).map(|(label, line)| labelled(label, line)).collect()
}

fn in_common(traits: &[CommonAttribute]) -> Rich {
    let one = |shared: &CommonAttribute| {
        Rich::from(format!("{} ", shared.name))
            .and(format!("{} {}%", fit(&value_text(&shared.value), 40), shared.percent), Tone::Accent)
            .and(format!(" (others {}%)", shared.percent_of_rest), Tone::Dim)
    };
    match traits {
        [] => Rich::new("nothing sets these nodes apart", Tone::Dim),
        _ => Rich::join(traits.iter().map(one), " · "),
    }
}

fn listed(items: Vec<(String, usize)>) -> Rich {
    let count = items.len();
    let item = |(name, nodes): (String, usize)| {
        Rich::from(name).and(if count > 1 { format!(" ×{}", thousands(nodes)) } else { String::new() }, Tone::Dim)
    };
    let more = (count > MOST_LISTED).then(|| Rich::new(format!("{} more", count - MOST_LISTED), Tone::Dim));
    Rich::join(items.into_iter().take(MOST_LISTED).map(item).chain(more), " · ")
}

/// The nodes that had the cause when the page opened, for as long as they have it.
pub fn page(cause: &Cause) -> BoxedScreen {
    let columns = vec![
        Column::new("certname", |node: &AffectedNode| Cell::text(&node.certname)),
        Column::new("status", |node: &AffectedNode| Cell::Status(node.status)),
        Column::new("reported", |node: &AffectedNode| Cell::Age(node.reported)),
        Column::new("flags", |node: &AffectedNode| {
            Cell::toned(node.flags.iter().map(ToString::to_string).collect::<Vec<_>>().join(" "), Tone::Warning)
        })
        .exporting(|node| json!(node.flags))
        .optional(),
        Column::new("resource", |node: &AffectedNode| Cell::maybe(node.fault.resource.as_deref())).optional(),
        Column::new("message", |node: &AffectedNode| Cell::toned(&node.fault.message, Tone::Dim)).grow(),
        Column::new("place", |node: &AffectedNode| Cell::text(node.fault.place.to_string())).hidden(),
    ];
    let table = TableView::new(|node| node.certname.as_str().into(), columns).with_marks();
    let names = Scope::of_names(cause.names());
    let shape = cause.shape.clone();
    let suspects: Arc<OnceLock<Result<Suspects>>> = Arc::default();
    let (found, shown, own_cause) = (suspects.clone(), suspects.clone(), Arc::new(cause.clone()));
    // Kept, so that a refresh reads only new reports.
    let survey: Arc<tokio::sync::Mutex<FailureSurvey>> = Arc::default();
    let fetch = move |context: QueryContext| {
        let (session, found, cause) = (context.session.clone(), found.clone(), own_cause.clone());
        let survey = survey.clone();
        let scoped = QueryContext { scope: context.scope.and(names.clone()), ..context }.scoped();
        let shape = shape.clone();
        async move {
            if found.get().is_none() {
                let _ = found.set(async { session.history().await?.suspects_of(&scoped, &cause).await }.await);
            }
            let mut survey = survey.lock().await;
            *survey = survey.clone().refreshed(&scoped).await?;
            Ok(survey.nodes_with(&shape, scoped.cutoff()))
        }
    };
    let cause = cause.clone();
    List::new("Cause", table.when_empty("No node in the scope has this fault any more."), fetch)
        .heading(move |_, clock| {
            let title = Rich::new(fit(&cause.text, 300), Tone::Title);
            let commits = Vec::from_iter(shown.get().map(|found| labelled("commits", commits::line(found))));
            [vec![title], summary(&cause, clock), commits, vec![Rich::default()]].concat()
        })
        .detail(5, |node, _| Rich::lines_with_diff(&node.fault.message, Tone::Error))
        .on(Action::Open, "report", |node, console| console.open(fleet::report(&node.report)))
        .on(Action::Node, "node", |node, console| console.open(fleet::node(&node.certname)))
        .on_list(Action::Commits, "commits", move |console| {
            suspects.get().into_iter().for_each(|found| commits::open(found, console))
        })
        .nodes(|nodes| Ok(Scope::of_names(nodes.iter().map(|node| &node.certname))))
        .boxed()
}
