//! Opens an interactive ssh to a node, once that is on record.

use std::sync::Arc;

use ratatui::layout::Rect;

use crate::jobs::shell::InteractiveShell;
use crate::launch::targets::Selection;
use crate::launch::{Answer, Confirmed, Proposal};
use crate::problem::Result;
use crate::tui::widgets::TextField;
use crate::tui::{Action, Canvas, Console, Cx, Input, Layer, Load, Offer, Screen, Tone, offer};

struct Opening {
    node: String,
    selection: Selection,
    /// Set while the policy's demand for a reason is being met.
    held: Option<(Proposal, InteractiveShell)>,
    reason: TextField,
}

pub fn shell(certname: &str, console: &mut Console) {
    shell_on(certname, Selection::Addresses(vec![certname.into()]), console);
}

pub fn shell_on(node: &str, selection: Selection, console: &mut Console) {
    console.open(Opening { node: node.into(), selection, held: None, reason: TextField::default() }.boxed());
}

impl Opening {
    fn proposed(&mut self, proposed: Result<(Proposal, InteractiveShell)>, cx: &mut Cx<Self>) {
        match proposed {
            Ok(held) => {
                self.held = Some(held);
                self.try_to_open(cx);
            }
            Err(problem) => {
                cx.close();
                cx.complain(problem);
            }
        }
    }

    /// It stays held while a reason is missing.
    fn try_to_open(&mut self, cx: &mut Cx<Self>) {
        let reason = Some(self.reason.value());
        let Some((proposal, shell)) = self.held.take_if(|(proposal, _)| proposal.check_reason(reason).is_ok()) else {
            return;
        };
        match proposal.confirm(&Answer::Yes, reason, Arc::new(cx.session.active_runs().clone())) {
            Ok(confirmed) => open(confirmed, shell, cx),
            Err(problem) => self.proposed(Err(problem), cx),
        }
    }
}

fn open(confirmed: Confirmed, InteractiveShell { command, closed }: InteractiveShell, cx: &mut Cx<Opening>) {
    cx.request(
        "start",
        |session| async move { session.start(confirmed).await },
        |opening, started, cx| match started {
            Ok(_) => cx.hand_over(command, |_, status, cx| {
                let _ = closed.send(status);
                cx.close();
            }),
            Err(problem) => opening.proposed(Err(problem), cx),
        },
    );
}

impl Screen for Opening {
    fn title(&self) -> String {
        format!("ssh {}", self.node)
    }

    fn layer(&self) -> Layer {
        Layer::Dialog { width: 60, height: 1 }
    }

    fn load(&mut self, why: Load, cx: &mut Cx<Self>) {
        if why == Load::Fresh {
            let node = self.selection.clone();
            cx.request("propose", |session| async move { session.propose_shell(&node).await }, Self::proposed);
        }
    }

    fn offers(&self) -> Vec<Offer> {
        self.held.iter().map(|_| offer(Action::Open, "open the shell")).collect()
    }

    fn input(&mut self, input: &Input, _: &mut Cx<Self>) -> bool {
        self.held.is_some() && self.reason.input(input)
    }

    fn act(&mut self, action: Action, cx: &mut Cx<Self>) {
        if action == Action::Open {
            self.try_to_open(cx);
        }
    }

    fn draw(&mut self, area: Rect, canvas: &mut Canvas) {
        if self.held.is_none() {
            canvas.text(area, "Opening…", Tone::Dim);
            return;
        }
        let rest = canvas.text(area, "Reason (required) ", Tone::Key);
        self.reason.draw(rest, true, canvas);
    }
}
