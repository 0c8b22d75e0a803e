//! The actions that the console carries out itself, so that no screen repeats them.

use jiff::tz::TimeZone;
use strum::VariantArray;

use super::screens::fleet::ScopeCounter;
use super::{Action, App, Cx, Effect, Load, Offer, Rich, Tab, Tone, dialogs, offer, palette, screens};
use crate::text;

/// Terminals drop larger OSC 52 payloads without a word.
const LARGEST_COPY: usize = 74_000;

impl App {
    /// What a key may mean now, strongest first.
    pub(super) fn available_actions(&mut self) -> Vec<Action> {
        let is_on_page = self.stack.dialogs.is_empty();
        let passes_dialogs =
            |action| matches!(action, Action::Back | Action::Interrupt | Action::Redraw | Action::Suspend);
        let general = Action::VARIANTS
            .iter()
            .copied()
            .filter(|&action| action.is_movement() || passes_dialogs(action) || (is_on_page && action.is_global()));
        self.stack.top().screen.offered().into_iter().map(|offer| offer.action).chain(general).collect()
    }

    pub(super) fn perform(&mut self, action: Action) {
        let top = self.stack.top();
        let id = top.id;
        let offer = top.screen.offered().into_iter().find(|offer| offer.action == action);
        if offer.is_none() && !action.is_movement() {
            return self.perform_globally(action);
        }
        if offer.is_some_and(|offer| offer.uses_local_files)
            && let Err(problem) = self.shared.session.policy().allow_local_paths()
        {
            return self.stack.push(dialogs::problem(problem));
        }
        if self.act_on_selection(action).is_none() {
            self.with_screen(id, |screen, console| screen.on_action(action, console));
        }
    }

    /// Gives `None` if the action is the screen's own business.
    fn act_on_selection(&mut self, action: Action) -> Option<()> {
        let top = &mut self.stack.top().screen;
        match action {
            Action::Run => {
                let nodes = top.selected_nodes(&self.shared.scope())?;
                let selection = self.shared.selection(nodes, top.notes_on_selection());
                self.stack.push(screens::launch::command(selection));
            }
            Action::Narrow => {
                let nodes = top.selected_nodes(&self.shared.narrowing)?;
                self.change_scope(nodes, Some(self.stack.tab));
                self.stack.go_to_first_page(Tab::Nodes);
            }
            Action::Export => {
                let table = top.exported()?;
                let title = top.view().title;
                self.as_scope_counter(|cx| dialogs::export(cx, &title, table));
            }
            Action::Copy => {
                let copied = top.copied()?;
                self.copy(&copied);
            }
            _ => return None,
        }
        Some(())
    }

    fn copy(&mut self, copied: &str) {
        self.chrome.news = Some(if copied.len() > LARGEST_COPY {
            Rich::new("Too much for a terminal's clipboard: export it instead", Tone::Warning)
        } else {
            // What is copied gets pasted into shells, so it must be as safe as what is shown.
            self.effects.push(Effect::Copy(text::safe_block(copied).into_owned()));
            let lines = copied.lines().count();
            let what = if lines > 1 { text::count_of(lines, "line") } else { text::fit(copied, 60) };
            Rich::new(format!("Copied {what}"), Tone::Accent)
        });
    }

    fn perform_globally(&mut self, action: Action) {
        match action {
            Action::Back => self.go_back(),
            Action::Interrupt if !self.stack.dialogs.is_empty() => self.go_back(),
            Action::Quit | Action::Interrupt => self.quit(),
            Action::Suspend | Action::SwitchContext if self.objection().is_some() => {
                self.chrome.news = Some(Rich::new("Not while a run is live", Tone::Warning));
            }
            Action::SwitchContext => self.as_scope_counter(screens::fleet::pick_context),
            Action::PickEnvironment => self.as_scope_counter(screens::fleet::pick_environment),
            Action::Palette | Action::Help => {
                let actions = self.available_actions();
                let offers = self.stack.top().screen.offered();
                let entries = palette::entries(action, &actions, &offers, &self.shared);
                self.as_scope_counter(|cx| palette::open(action, entries, cx));
            }
            Action::EditScope => self.stack.push(screens::query::scope_editor(&self.shared)),
            Action::Widen => self.widen(),
            Action::ClearScope => self.clear_scope(),
            Action::ToggleSecrets => self.toggle_secrets(),
            Action::ToggleUtc => {
                let was_utc = self.shared.zone.iana_name() == Some("UTC");
                self.shared.zone = if was_utc { self.local_zone.clone() } else { TimeZone::UTC };
                let zone = self.shared.zone.iana_name().unwrap_or("local time");
                self.chrome.news = Some(Rich::new(format!("Times are in {zone}"), Tone::Accent));
                self.reload_all(Load::Refresh);
            }
            Action::ToggleMouse => {
                self.chrome.has_mouse ^= true;
                self.effects.push(Effect::Mouse(self.chrome.has_mouse));
                let news = if self.chrome.has_mouse { "Mouse on" } else { "Mouse off: the terminal selects text" };
                self.chrome.news = Some(Rich::new(news, Tone::Accent));
            }
            Action::Refresh => self.stack.visible().for_each(|entry| entry.owe(Load::Refresh)),
            Action::Redraw => self.effects.push(Effect::Redraw),
            Action::Suspend => self.effects.push(Effect::Suspend),
            _ => match Tab::VARIANTS.iter().find(|tab| tab.action() == action) {
                Some(&tab) if tab == self.stack.tab => self.stack.go_to_first_page(tab),
                Some(&tab) => self.stack.switch_to(tab),
                None => {}
            },
        }
    }

    fn go_back(&mut self) {
        let top = self.stack.top().id;
        if !self.stack.close(top)
            && self.stack.tab == Tab::Nodes
            && let Some(tab) = self.earlier_scopes.last().and_then(|earlier| earlier.drilled_from)
        {
            self.widen();
            self.stack.switch_to(tab);
        }
    }

    /// The way out of a narrowed scope. One from the command line, or an environment, has no change to undo.
    pub(super) fn widening(&self) -> Option<Offer> {
        if !self.shared.narrowing.is_everything() && !self.earlier_scopes.is_empty() {
            return Some(offer(Action::Widen, "widen"));
        }
        (!self.shared.scope().is_everything()).then(|| offer(Action::ClearScope, "widen"))
    }

    fn widen(&mut self) {
        if let Some(earlier) = self.earlier_scopes.pop() {
            self.shared.narrowing = earlier.narrowing;
            if earlier.environment.is_some() {
                self.shared.environment = earlier.environment;
            }
            self.reload_all(Load::Fresh);
        }
    }

    fn toggle_secrets(&mut self) {
        match self.shared.session.with_secrets(!self.shared.session.shows_secrets()) {
            Ok(session) => {
                self.shared.session = session;
                self.reload_all(Load::Fresh);
            }
            Err(problem) => self.stack.push(dialogs::problem(problem)),
        }
    }

    fn objection(&mut self) -> Option<String> {
        self.stack.all().find_map(|entry| entry.screen.objection())
    }

    fn quit(&mut self) {
        match self.objection() {
            Some(question) => {
                self.as_scope_counter(|cx| dialogs::confirm(cx, "Quit", &question, |_, cx| cx.effect(Effect::Quit)))
            }
            None => self.effects.push(Effect::Quit),
        }
    }

    pub(super) fn as_scope_counter(&mut self, work: impl FnOnce(&mut Cx<ScopeCounter>)) {
        self.with_screen(self.stack.scope_counter.id, |_, console| work(&mut Cx::new(console)));
    }
}
