//! The pages for housekeeping: patches, warnings and where the time goes.

use super::parts::{labelled, swap};
use crate::tui::widgets::List;
use crate::tui::{Action, BoxedScreen, Link, Rich, Screen, Tone};
use crate::views::display::folded;
use crate::views::patches::PatchList;
use crate::views::slowest::{SlowRuns, SlowTypes};
use crate::views::warnings::WarningList;

pub fn patches() -> BoxedScreen {
    List::of(PatchList::default()).detail(3, |patch, _| vec![labelled("on", folded(&patch.nodes))]).boxed()
}

pub fn warnings() -> BoxedScreen {
    List::of(WarningList)
        .detail(6, |warning, _| {
            let mut lines = vec![labelled("on", folded(warning.nodes.iter().map(|node| &node.certname)))];
            lines.extend(Rich::lines(&warning.example().fault.message, Tone::Warning));
            lines
        })
        .on(Action::Report, "report", |warning, console| console.follow(Link::Report(warning.example().report.clone())))
        .of_history()
        .boxed()
}

pub fn slowest_runs() -> BoxedScreen {
    List::of(SlowRuns)
        .on(Action::Open, "report", |run, console| console.follow(Link::Report(run.report.clone())))
        .on_list(Action::View, "by type", |console| swap(console, slowest_types()))
        .on(Action::Node, "node", |run, console| console.follow(Link::Node(run.certname.clone())))
        .boxed()
}

fn slowest_types() -> BoxedScreen {
    List::of(SlowTypes).on_list(Action::View, "by run", |console| swap(console, slowest_runs())).boxed()
}
