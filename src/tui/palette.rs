//! The palette and the help: two searchable lists made from the live keymap. Neither ever runs a shell.

use std::collections::HashSet;

use super::cx::UiCommand;
use super::dialogs::Picker;
use super::widgets::{Cell, Column};
use super::{Action, Cx, Destination, Link, Offer, QueryContext, Rich, Screen, SharedState, Tone, screens};
use crate::pql::Entity;
use crate::text;

/// What 80 columns leave beside the longest name.
const ROOM: usize = 54;
/// Keys line up after this much description.
const USUAL_HELP: usize = 40;

#[derive(Clone)]
enum Target {
    Action(Action),
    Destination(Destination),
    /// By the entry's name.
    Node,
}

#[derive(Clone)]
pub struct PaletteEntry {
    name: String,
    help: String,
    keys: String,
    target: Target,
}

/// The palette leads with places to go, and the help with this screen's keys.
pub fn entries(list: Action, available: &[Action], offers: &[Offer], shared: &SharedState) -> Vec<PaletteEntry> {
    let mut seen = HashSet::new();
    let actions =
        available.iter().filter(|&&action| seen.insert(action) && (list == Action::Help || !action.is_movement()));
    let actions = actions.filter(|action| shared.may_run().is_ok() || !action.acts_on_nodes());
    let actions = actions.map(|&action| {
        let label = offers.iter().find(|offer| offer.action == action).and_then(|offer| offer.label.as_deref());
        let keys = shared.keymap.all_keys(action).join(" ");
        let help = label
            .filter(|label| !action.help().to_lowercase().contains(&label.to_lowercase()))
            .map(|label| format!("{} ({label})", action.help()))
            .filter(|help| text::width(help) <= room_beside(&keys))
            .unwrap_or_else(|| action.help().into());
        PaletteEntry { name: action.name().into(), help, keys, target: Target::Action(action) }
    });
    let destinations = screens::destinations(shared).into_iter().map(|destination| PaletteEntry {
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

fn room_beside(keys: &str) -> usize {
    ROOM.saturating_sub(text::width(keys) + 2)
}

/// One cell for the description and the keys: as a column, the longest list of keys would cut every description.
fn about(PaletteEntry { help, keys, .. }: &PaletteEntry) -> Rich {
    if keys.is_empty() {
        return Rich::new(help, Tone::Dim);
    }
    let help = text::fit(help, room_beside(keys));
    let width = USUAL_HELP.min(room_beside(keys));
    Rich::new(format!("{help:width$}  "), Tone::Dim).and(keys, Tone::Key)
}

pub fn open<S: Screen>(list: Action, entries: Vec<PaletteEntry>, cx: &mut Cx<S>) {
    let name = Column::new("", |entry: &PaletteEntry| match entry.target {
        Target::Node => Cell::Empty,
        _ => Cell::text(&entry.name),
    });
    let about = Column::new("", |entry: &PaletteEntry| Cell::Rich(about(entry))).grow();
    let title = if list == Action::Help { "Help: type to search" } else { "Go to, or do" };
    let picker = Picker::new(title, entries, |entry| entry.name.as_str().into(), vec![name, about]);
    let picker = if list == Action::Help { picker } else { picker.fetching_more(add_nodes) };
    picker.open(cx, |_, entry, cx| {
        cx.commands.push(match entry.target {
            Target::Action(action) => UiCommand::Do(action),
            Target::Destination(destination) => UiCommand::Visit(destination),
            Target::Node => UiCommand::Follow(Link::Node(entry.name)),
        });
    });
}

/// Every active node, whatever the scope. The palette does without them while the server is away.
fn add_nodes(_: &mut Picker<PaletteEntry>, cx: &mut Cx<Picker<PaletteEntry>>) {
    // A certname is shown in the wide column, as the narrow one would grow and cut every description.
    let entry = |name: String| PaletteEntry { help: name.clone(), name, keys: String::new(), target: Target::Node };
    let names = async move |context: QueryContext| context.scoped().unscoped().names(Entity::Nodes, None).await;
    cx.query("nodes", names, move |picker, names, cx| picker.add(names.into_iter().flatten().map(entry).collect(), cx));
}
