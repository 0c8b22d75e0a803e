//! The palette and the help: two searchable lists made from the live keymap. Neither ever runs a shell.

use std::collections::HashSet;

use super::cx::Wish;
use super::dialogs::Picker;
use super::widgets::{Cell, Column};
use super::{Action, Cx, Destination, Offer, Screen, Shared, Tone, screens};

#[derive(Clone)]
enum Target {
    Action(Action),
    Destination(Destination),
}

#[derive(Clone)]
pub struct Entry {
    name: String,
    help: String,
    keys: String,
    target: Target,
}

/// The palette leads with places to go, and the help with this screen's keys.
pub fn entries(list: Action, available: &[Action], offers: &[Offer], shared: &Shared) -> Vec<Entry> {
    let mut seen = HashSet::new();
    let actions =
        available.iter().filter(|&&action| seen.insert(action) && (list == Action::Help || !action.is_movement()));
    let actions = actions.map(|&action| {
        let label = offers.iter().find(|offer| offer.action == action).and_then(|offer| offer.label.as_deref());
        let help = match label {
            Some(label) if !action.help().to_lowercase().contains(label) => format!("{} ({label})", action.help()),
            _ => action.help().into(),
        };
        let keys = shared.keymap.all_keys(action).join(" ");
        Entry { name: action.name().into(), help, keys, target: Target::Action(action) }
    });
    let destinations = screens::destinations(shared).into_iter().map(|destination| Entry {
        name: destination.name.clone(),
        help: destination.help.clone(),
        keys: destination.key.map(|key| key.to_string()).unwrap_or_default(),
        target: Target::Destination(destination),
    });
    match list {
        Action::Help => actions.chain(destinations).collect(),
        _ => destinations.chain(actions).collect(),
    }
}

pub fn open<S: Screen>(list: Action, entries: Vec<Entry>, cx: &mut Cx<S>) {
    let name = Column::new("", |entry: &Entry| Cell::text(&entry.name));
    let help = Column::new("", |entry: &Entry| Cell::toned(&entry.help, Tone::Dim)).grow();
    let keys = Column::new("", |entry: &Entry| Cell::toned(&entry.keys, Tone::Key));
    let title = if list == Action::Help { "Help: type to search" } else { "Go to, or do" };
    Picker::new(title, entries, |entry| entry.name.as_str().into(), vec![name, help, keys]).open(cx, |_, entry, cx| {
        cx.wishes.push(match entry.target {
            Target::Action(action) => Wish::Do(action),
            Target::Destination(destination) => Wish::Visit(destination),
        });
    });
}
