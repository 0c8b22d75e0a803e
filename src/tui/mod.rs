//! The console's state and drawing. It does no I/O itself: screens ask for it through effects.
//!
//! A [`Screen`] owns its state. It lists the [`Action`]s that it offers, which feeds the keys, the footer, the
//! palette and the help alike; it reacts through a [`Cx`]; and it draws on a [`Canvas`]. A plain list needs no screen
//! of its own: see [`widgets::List`].

mod action;
mod app;
mod banner;
mod canvas;
mod chrome;
mod commands;
mod cx;
mod destination;
pub mod dialogs;
mod kept;
mod keymap;
mod loadable;
mod palette;
pub mod runtime;
mod screen;
pub mod screens;
mod stack;
mod theme;
pub mod widgets;

pub use action::{Action, Offer, offer};
pub use app::{App, Setup};
pub use canvas::{Canvas, Display, take_last_rows, take_rows};
pub use cx::{Console, Cx, Effect, Message, QueryContext, Reply, SharedState, Updates, with_notes};
pub use destination::Destination;
pub use keymap::{Key, Keymap};
pub use loadable::{Freshness, LoadState, Loadable};
pub use screen::{BoxedScreen, Input, Layer, Link, Load, NodeCount, Screen, Tab};
pub use theme::Theme;

pub use crate::views::display::{Clock, Rich, Tone};
