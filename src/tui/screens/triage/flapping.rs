//! The page of resources that change on most runs.

use crate::triage::Flapping;
use crate::tui::screens::browse::{labelled, swap};
use crate::tui::widgets::List;
use crate::tui::{Action, BoxedScreen, Rich, Screen};
use crate::views::display::folded;
use crate::views::flapping::FlappingList;

pub fn page() -> BoxedScreen {
    over_days(1)
}

fn over_days(days: u16) -> BoxedScreen {
    let (other_days, label) = if days == 1 { (7, "a week") } else { (1, "a day") };
    List::of(FlappingList::LastDays(days))
        .of_history()
        .detail(4, |flapping, _| description(flapping))
        .on_list(Action::Range, label, move |console| swap(console, over_days(other_days)))
        .boxed()
}

fn description(flapping: &Flapping) -> Vec<Rich> {
    vec![labelled("declared", flapping.place.to_string().into()), labelled("on", folded(flapping.nodes.keys()))]
}
