//! The frame around the screens: header, scope bar, footer and dialog boxes.

use std::rc::Rc;

use ratatui::layout::{Margin, Position, Rect};
use ratatui::style::{Modifier, Style};
use strum::VariantArray;

use super::stack::{Stack, StackEntry};
use super::{
    Action, Canvas, Layer, LoadState, NodeCount, Offer, Rich, SharedState, Tab, Theme, Tone, banner, offer,
    take_last_rows, take_rows,
};
use crate::text;

const GUTTER: Margin = Margin::new(1, 0);
/// Narrower than this, the name would come and go with the rest of the header.
const WIDE_ENOUGH_FOR_NAME: u16 = 96;

pub struct Chrome {
    pub theme: Rc<Theme>,
    pub has_mouse: bool,
    /// Replaces the footer until the next key.
    pub news: Option<Rich>,
    buttons: Vec<(Rect, Action)>,
}

impl Chrome {
    pub fn new(theme: Theme, has_mouse: bool) -> Self {
        Self { theme: Rc::new(theme), has_mouse, news: None, buttons: Vec::new() }
    }

    pub fn action_at(&self, position: Position) -> Option<Action> {
        self.buttons.iter().find(|(area, _)| area.contains(position)).map(|&(_, action)| action)
    }

    pub fn draw(&mut self, stack: &mut Stack, shared: &SharedState, widening: Option<Offer>, canvas: &mut Canvas) {
        let whole = canvas.buffer.area;
        let mut body = whole;
        self.buttons.clear();
        canvas.clear(whole);
        if stack.page().screen.view().layer == Layer::FullScreen {
            banner::draw(&mut body, shared, canvas);
        } else {
            self.draw_header(take_rows(&mut body, 1), stack, shared, canvas);
            banner::draw(&mut body, shared, canvas);
            self.draw_scope(take_rows(&mut body, 1), stack, shared, canvas);
            self.draw_footer(take_last_rows(&mut body, 1), stack, shared, widening, canvas);
            draw_trail(&mut body, stack.trail(), canvas);
        }
        stack.page().screen.on_draw(body, canvas);
        let mut room = whole;
        take_last_rows(&mut room, 1);
        take_rows(&mut room, 1);
        // Only the top one: a box on a box would leave the lower one's border in pieces.
        if let Some(dialog) = stack.dialogs.last_mut() {
            draw_dialog(room, dialog, canvas);
        }
    }

    fn draw_header(&mut self, row: Rect, stack: &mut Stack, shared: &SharedState, canvas: &mut Canvas) {
        canvas.tint(row, Tone::Bar);
        let state = session_state(stack.page(), shared, canvas);
        let context = shared.session.context();
        let site = format!(" {} ", text::fit(&site_name(shared), 20));
        let room_for_tabs = usize::from(row.width).saturating_sub(text::width(&site) + state.width() + 3);
        let tabs = tab_labels(stack.tab, room_for_tabs, shared);
        let mut rest = canvas.line_right(row.inner(GUTTER), &state);
        if row.width >= WIDE_ENOUGH_FOR_NAME
            && room_for_tabs >= tabs.iter().map(|(_, label)| label.width()).sum::<usize>() + 9
        {
            rest = canvas.text(rest, "pupdeck ", Tone::Title);
        }
        let badge = context.colour.map_or(canvas.style(Tone::Accent), |colour| Style::new().fg(colour));
        rest = canvas.styled(rest, &site, badge.add_modifier(Modifier::REVERSED | Modifier::BOLD));
        for (tab, label) in tabs {
            rest = self.button(rest, &label, tab.action(), canvas);
        }
    }

    fn draw_scope(&mut self, row: Rect, stack: &mut Stack, shared: &SharedState, canvas: &mut Canvas) {
        let row = row.inner(GUTTER);
        // These draw at the right end of what they are given, and the scope gets what they leave blank.
        match stack.fleet_size_by_page(&shared.scope()) {
            Some(NodeCount::Known(all)) => {
                _ = canvas.line_right(row, &Rich::new(text::count_of(all, "node"), Tone::Dim))
            }
            Some(NodeCount::Pending) => {}
            None => stack.scope_counter.screen.on_draw(row, canvas),
        }
        let mut rest = blank_start(row, canvas);
        stack.run_watcher.screen.on_draw(rest, canvas);
        rest = blank_start(rest, canvas);
        let environment = match &shared.environment {
            Some((name, _)) => Rich::new("env ", Tone::Dim).and(name, Tone::Accent),
            None => Rich::new("env all", Tone::Dim),
        };
        rest = self.button(rest, &environment, Action::PickEnvironment, canvas);
        let scope = match &shared.narrowing {
            scope if scope.is_everything() => Rich::new("  scope every active node", Tone::Dim),
            scope => Rich::new("  scope ", Tone::Dim).and(scope.to_string(), Tone::Accent),
        };
        self.button(rest, &scope, Action::EditScope, canvas);
    }

    fn draw_footer(
        &mut self,
        row: Rect,
        stack: &mut Stack,
        shared: &SharedState,
        widening: Option<Offer>,
        canvas: &mut Canvas,
    ) {
        canvas.tint(row, Tone::Bar);
        let mut rest = row.inner(GUTTER);
        if let Some(news) = &self.news {
            canvas.line(rest, news);
            return;
        }
        let mut offers = stack.top().screen.offered();
        offers.retain(|offer| shared.may_run().is_ok() || !offer.action.acts_on_nodes());
        let has_own_back = offers.iter().any(|offer| offer.action == Action::Back);
        let last = match (stack.dialogs.is_empty(), has_own_back) {
            (true, _) => {
                if matches!(stack.page().screen.view().load_state, LoadState::Failed) {
                    offers.push(offer(Action::Refresh, "try again"));
                }
                offers.extend((stack.trail().len() > 1 && !has_own_back).then(|| offer(Action::Back, "back")));
                offers.push(offer(Action::EditScope, "scope"));
                widening.into_iter().chain([offer(Action::Palette, "go to"), offer(Action::Help, "help")]).collect()
            }
            (false, false) => vec![offer(Action::Back, "cancel")],
            (false, true) => Vec::new(),
        };
        let keymap = canvas.keymap;
        let hint = |Offer { action, label, .. }| {
            Some((action, Rich::new(keymap.hint(action), Tone::Key).and(format!(" {}  ", label?), Tone::Text)))
        };
        let last: Vec<(Action, Rich)> = last.into_iter().filter_map(hint).collect();
        let reserved: usize = last.iter().map(|(_, hint)| hint.width()).sum();
        for (action, hint) in offers.into_iter().filter_map(hint) {
            if hint.width() + reserved <= usize::from(rest.width) + 2 {
                rest = self.button(rest, &hint, action, canvas);
            }
        }
        for (action, mut hint) in last {
            hint.0[1].0 = hint.0[1].0.trim_end().into();
            rest = self.button(rest, &hint, action, canvas);
            rest = Rect { x: rest.x + 2, width: rest.width.saturating_sub(2), ..rest };
        }
    }

    fn button(&mut self, area: Rect, label: &Rich, action: Action, canvas: &mut Canvas) -> Rect {
        let rest = canvas.line(area, label);
        self.buttons.push((Rect { width: area.width.saturating_sub(rest.width), ..area }, action));
        rest
    }
}

fn site_name(shared: &SharedState) -> String {
    match &shared.session.context().name {
        _ if shared.session.is_demo() => "demo".into(),
        _ if shared.is_snapshot() => "snapshot".into(),
        name => name.clone().unwrap_or_else(|| "live".into()),
    }
}

/// Every tab by name if there is room, else only the current one.
fn tab_labels(current: Tab, room: usize, shared: &SharedState) -> Vec<(Tab, Rich)> {
    let labels = |gap: &str, names_all: bool| -> Vec<(Tab, Rich)> {
        let label = |&tab: &Tab| {
            let key = Rich::from(gap)
                .and(shared.keymap.hint(tab.action()), if tab == current { Tone::Key } else { Tone::Dim });
            match tab == current {
                true => (tab, key.and(format!(" {tab}"), Tone::Key)),
                false if names_all => (tab, key.and(format!(" {tab}"), Tone::Text)),
                false => (tab, key),
            }
        };
        Tab::VARIANTS.iter().map(label).collect()
    };
    let fits = |labels: &Vec<(Tab, Rich)>| labels.iter().map(|(_, label)| label.width()).sum::<usize>() <= room;
    [labels("  ", true), labels(" ", true)].into_iter().find(fits).unwrap_or_else(|| labels("  ", false))
}

/// The part of a row before its first text, less a gap.
fn blank_start(row: Rect, canvas: &Canvas) -> Rect {
    let is_blank = |&x: &u16| canvas.buffer.cell((x, row.y)).is_some_and(|cell| cell.symbol() == " ");
    let blank = (row.x..row.right()).take_while(is_blank).count() as u16;
    Rect { width: if blank < row.width { blank.saturating_sub(2) } else { blank }, ..row }
}

fn session_state(page: &StackEntry, shared: &SharedState, canvas: &Canvas) -> Rich {
    let session = &shared.session;
    let age = match page.screen.view().load_state {
        LoadState::NoData | LoadState::Failed => None,
        LoadState::Loaded(freshness) => match canvas.clock.age(freshness.loaded) {
            age if freshness.is_stale => Some(Rich::new(format!("stale {age}"), Tone::Warning)),
            _ if page.is_busy() => Some(Rich::new("loading", Tone::Dim)),
            _ if shared.is_snapshot() => None,
            age => Some(Rich::new(format!("{age:>7}"), Tone::Dim)),
        },
    };
    let is_slowed = shared.refresh_interval().is_some_and(|usual| page.slowed_interval(usual).is_some());
    let parts = [
        is_slowed.then(|| Rich::new("slow server", Tone::Warning)),
        session.shows_secrets().then(|| Rich::new("secrets shown", Tone::Failed)),
        session.context().protected.then(|| Rich::new("protected", Tone::Warning)),
        shared.may_run.is_err().then(|| Rich::new("read-only", Tone::Warning)),
        age,
    ];
    Rich::join(parts.into_iter().flatten(), "  ")
}

fn draw_trail(body: &mut Rect, trail: &[StackEntry], canvas: &mut Canvas) {
    let titles: Vec<String> = trail.iter().map(|page| page.screen.view().title).collect();
    let mut line = Rich::default();
    if let [earlier @ .., current] = titles.as_slice()
        && !earlier.is_empty()
    {
        let path: String = earlier.iter().map(|title| format!("{} › ", text::fit(title, 30))).collect();
        let fits = text::width(&path) + text::width(current) + 6 <= body.width.into();
        line = Rich::new(if fits { path } else { "… › ".into() }, Tone::Dim).and(current, Tone::Title);
    }
    *body = canvas.rule(*body, &line);
}

fn draw_dialog(room: Rect, dialog: &mut StackEntry, canvas: &mut Canvas) {
    let view = dialog.screen.view();
    let Layer::Dialog { width, height } = view.layer else { return };
    let width = width.saturating_add(4).min(room.width);
    let height = height.saturating_add(2).min(room.height);
    let area = Rect::new(room.x + (room.width - width) / 2, room.y + (room.height - height) / 3, width, height);
    canvas.buffer.set_style(room, canvas.style(Tone::Dim));
    canvas.cursor = None;
    // The rows beside a dialog are blanked, as their cut-off ends would read as part of it.
    let leaves_only_scraps = room.height - height < 4;
    canvas.clear(if leaves_only_scraps { room } else { Rect { x: room.x, width: room.width, ..area } });
    let inside = canvas.panel(area, &Rich::new(view.title, Tone::Title), true);
    dialog.screen.on_draw(inside.inner(GUTTER), canvas);
}
