//! What a page or a dialog must do to live in the console.

use std::any::Any;

use crossterm::event::KeyEvent;
use ratatui::layout::{Position, Rect};

use super::{Action, Canvas, Console, Cx, Freshness, LoadState, Offer};
use crate::model::Table;
use crate::pql::Scope;
use crate::run::journal::RunId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumCount, strum::VariantArray)]
pub enum Tab {
    Overview,
    Nodes,
    Reports,
    Facts,
    Query,
    Runs,
}

impl Tab {
    pub fn action(self) -> Action {
        [Action::Overview, Action::Nodes, Action::Reports, Action::Facts, Action::Query, Action::Runs][self as usize]
    }
}

/// A page that any screen may open.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Link {
    /// By certname.
    Node(String),
    /// By hash.
    Report(String),
    Run(RunId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layer {
    /// Between the header and the footer.
    Page,
    /// The whole terminal, as a wall screen wants.
    FullScreen,
    /// A titled box over the page, with this much room inside if the terminal allows. Global keys do not reach past it.
    Dialog { width: u16, height: u16 },
}

/// Why a screen should load its data. Only visible screens are asked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Load {
    /// It has just opened, or the scope or the masking changed: what it holds no longer applies.
    Fresh,
    /// Time has passed, or the user asked: keep what is shown until the new data is whole.
    Refresh,
}

/// What a page knows of the size of its scope.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NodeCount {
    Pending,
    Known(usize),
}

#[derive(Clone, Debug)]
pub enum Input {
    Key(KeyEvent),
    /// Never read as keys, so it can neither trigger an action nor confirm one.
    Paste(String),
    Click(Position),
}

pub trait Screen: Sized + 'static {
    /// For the trail of open pages, or a dialog's frame.
    fn title(&self) -> String;

    fn layer(&self) -> Layer {
        Layer::Page
    }

    fn load(&mut self, _why: Load, _cx: &mut Cx<Self>) {}

    /// What can be done now, most useful first. Movement needs no offer. Offer `Back` only while there is something
    /// of the screen's own to leave. The console itself carries out `Run` and `Narrow` from [`nodes`](Self::nodes),
    /// `Export` from [`export`](Self::export) and `Copy` from [`copy`](Self::copy), and passes them to
    /// [`act`](Self::act) only if those give nothing.
    fn offers(&self) -> Vec<Offer>;

    fn act(&mut self, action: Action, cx: &mut Cx<Self>);

    /// Sees input before the keymap does, and returns whether it used it. For text fields and clicks.
    fn input(&mut self, _input: &Input, _cx: &mut Cx<Self>) -> bool {
        false
    }

    fn draw(&mut self, area: Rect, canvas: &mut Canvas);

    /// The nodes that the selection stands for, whole: it is not narrowed by `scope` again.
    fn nodes(&mut self, _scope: &Scope) -> Option<Scope> {
        None
    }

    /// What a run's summary must say about how [`nodes`](Self::nodes) were chosen, such as by marks that do not show.
    fn selection_notes(&mut self) -> Vec<String> {
        Vec::new()
    }

    fn export(&mut self) -> Option<Table> {
        None
    }

    fn copy(&mut self) -> Option<String> {
        None
    }

    /// How old the data is, for the header.
    fn freshness(&self) -> Option<Freshness> {
        None
    }

    /// The header shows the age of loaded data. A failed page keeps only its [`Offer::even_if_failed`] offers.
    fn load_state(&self) -> LoadState {
        self.freshness().into()
    }

    /// False for a screen that reads so much history that it refreshes only when asked.
    fn refreshes_itself(&self) -> bool {
        true
    }

    /// For a page that counts its nodes anyway. That spares the scope bar a query of its own.
    fn node_count(&self) -> Option<NodeCount> {
        None
    }

    /// Whether to draw several times a second, for spinners and timers. Other screens are drawn once a second.
    fn is_animated(&self) -> bool {
        false
    }

    /// A question to ask before the console quits. While there is one, it neither suspends nor switches context.
    fn objection_to_leaving(&self) -> Option<String> {
        None
    }

    fn boxed(self) -> BoxedScreen {
        Box::new(self)
    }
}

pub type BoxedScreen = Box<dyn AnyScreen>;

/// [`Screen`] without its type, so that screens can share a stack.
pub trait AnyScreen: Any {
    fn view(&self) -> View;
    fn on_load(&mut self, why: Load, console: &mut Console);
    fn on_action(&mut self, action: Action, console: &mut Console);
    fn on_input(&mut self, input: &Input, console: &mut Console) -> bool;
    fn on_draw(&mut self, area: Rect, canvas: &mut Canvas);
    fn offered(&self) -> Vec<Offer>;
    fn selected_nodes(&mut self, scope: &Scope) -> Option<Scope>;
    fn notes_on_selection(&mut self) -> Vec<String>;
    fn exported(&mut self) -> Option<Table>;
    fn copied(&mut self) -> Option<String>;
    fn objection(&self) -> Option<String>;
}

/// What the console's frame needs to know of a screen.
pub struct View {
    pub title: String,
    pub layer: Layer,
    pub load_state: LoadState,
    pub refreshes_itself: bool,
    pub node_count: Option<NodeCount>,
    pub is_animated: bool,
}

impl<S: Screen> AnyScreen for S {
    fn view(&self) -> View {
        View {
            title: self.title(),
            layer: self.layer(),
            load_state: self.load_state(),
            refreshes_itself: self.refreshes_itself(),
            node_count: self.node_count(),
            is_animated: self.is_animated(),
        }
    }

    fn on_load(&mut self, why: Load, console: &mut Console) {
        self.load(why, &mut Cx::new(console));
    }

    fn on_action(&mut self, action: Action, console: &mut Console) {
        self.act(action, &mut Cx::new(console));
    }

    fn on_input(&mut self, input: &Input, console: &mut Console) -> bool {
        self.input(input, &mut Cx::new(console))
    }

    fn on_draw(&mut self, area: Rect, canvas: &mut Canvas) {
        self.draw(area, canvas);
    }

    fn offered(&self) -> Vec<Offer> {
        let mut offers = self.offers();
        if matches!(self.load_state(), LoadState::Failed) {
            offers.retain(|offer| !offer.needs_data);
        }
        offers
    }

    fn selected_nodes(&mut self, scope: &Scope) -> Option<Scope> {
        self.nodes(scope)
    }

    fn notes_on_selection(&mut self) -> Vec<String> {
        self.selection_notes()
    }

    fn exported(&mut self) -> Option<Table> {
        self.export()
    }

    fn copied(&mut self) -> Option<String> {
        self.copy()
    }

    fn objection(&self) -> Option<String> {
        self.objection_to_leaving()
    }
}
