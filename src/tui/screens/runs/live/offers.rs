//! What can be done on a run's screen, as the run and the layout stand.

use super::feed::FeedUpdate;
use super::{LiveRun, Reading, RunLayout};
use crate::launch::{UnknownNodes, nodes_to_retry};
use crate::run::StopLevel;
use crate::run::groups::Likeness;
use crate::run::journal::BatchWait;
use crate::text;
use crate::tui::{Action, Offer, offer};

impl LiveRun {
    pub(super) fn offers_for(&self, view: &FeedUpdate) -> Vec<Offer> {
        if self.search.is_typing() {
            return self.search.offers("search");
        }
        let mut offers = self.run_offers(view);
        let next_layout = offer(Action::Layout, self.next_layout(view).1);
        let again = offer(Action::RunAgain, "edit");
        let on_nodes = [
            Action::Mark,
            Action::MarkAll,
            Action::Node,
            Action::Narrow,
            Action::Copy,
            Action::Export,
            Action::Incident,
        ];
        if self.layout(view) == RunLayout::Changes {
            let details = if view.record.only_asks() { "details" } else { "diff" };
            offers.extend([offer(Action::Open, details), next_layout, offer(Action::Run, "run"), again]);
            let others = [Action::Filter, Action::Zoom, Action::Shell, Action::SaveOutput];
            offers.extend(others.into_iter().chain(on_nodes).map(Offer::from));
            return offers;
        }
        if view.hits.is_some() {
            offers.extend([offer(Action::NextMatch, "next"), Action::PreviousMatch.into()]);
        }
        let is_scrolled = self.focus(view).is_some_and(|node| matches!(self.reading_of(node), Some(Reading::From(_))));
        offers.push(if is_scrolled { offer(Action::Follow, "follow") } else { Action::Follow.into() });
        offers.extend([offer(Action::Zoom, if self.is_zoomed { "unzoom" } else { "zoom" }), Action::Open.into()]);
        offers.extend(self.search.offers("search"));
        if self.is_zoomed && !self.search.is_shown() {
            offers.push(Action::Back.into());
        }
        let run_label = match self.roster.marked.len() {
            0 if view.hits.is_some() => "run on found".into(),
            0 => "run".into(),
            count => format!("run on {}", text::thousands(count)),
        };
        offers.extend([
            next_layout,
            offer(Action::Fold, if self.roster.is_folded { "unfold" } else { "fold" }),
            offer(Action::Diff, if self.shows_diffs { "output" } else { "diff" }),
        ]);
        let likeness = if self.likeness == Likeness::Exact { "ignore times, names" } else { "exact" };
        let is_comparing = self.shows_diffs || self.roster.is_folded;
        offers.push(if is_comparing { offer(Action::Loose, likeness) } else { Action::Loose.into() });
        offers.extend([
            offer(Action::Run, run_label),
            again,
            offer(Action::Shell, "ssh"),
            offer(Action::SaveOutput, "save"),
        ]);
        offers.extend(on_nodes.map(Offer::from));
        offers
    }

    fn run_offers(&self, view: &FeedUpdate) -> Vec<Offer> {
        let record = &view.record;
        let mut offers = Vec::new();
        if let Some(run) = &self.run
            && record.is_live()
        {
            match record.waiting {
                Some(BatchWait::Gate) => offers.push(offer(Action::Continue, "continue")),
                Some(BatchWait::Until(_)) => offers.push(offer(Action::Continue, "skip the pause")),
                None => {}
            }
            let label = match StopLevel::after(run.stage()) {
                StopLevel::Drain => "stop",
                StopLevel::Term => "send TERM",
                StopLevel::Kill => "send KILL",
            };
            offers.push(offer(Action::Stop, label));
        } else if !record.is_live() {
            if self.was_noop {
                offers.push(offer(Action::Apply, "apply for real"));
            }
            if record.halted_at_canary() {
                offers.extend([offer(Action::Retry, "retry, then the rest"), Action::Resume.into()]);
            } else {
                offers.extend(record.can_resume().then(|| offer(Action::Resume, "resume")));
                let has_failures = !record.is_evaluated() && !nodes_to_retry(record, UnknownNodes::Include).is_empty();
                offers.extend(has_failures.then(|| offer(Action::Retry, "retry failed")));
            }
        }
        let ending = self.roster.selected().and_then(|node| record.nodes[node].ending.as_ref());
        if ending.is_some_and(|ending| ending.report_hash.is_some()) {
            offers.push(offer(Action::Report, "report"));
        }
        offers
    }
}
