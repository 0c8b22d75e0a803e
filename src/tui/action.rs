//! The one registry of actions. It feeds the keys, the palette, the footer, the help and the key reference.

use std::borrow::Cow;

use strum::EnumMessage;

/// The names are those of the keymap files, and the doc comments are the help that people read.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    strum::EnumMessage,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
pub enum Action {
    /// Move up
    Up,
    /// Move down
    Down,
    /// Move left, or close a branch
    Left,
    /// Move right, or open a branch
    Right,
    /// Move up a page
    PageUp,
    /// Move down a page
    PageDown,
    /// Go to the start
    Top,
    /// Go to the end
    Bottom,
    /// Go to the next pane or field
    NextPane,
    /// Go to the previous pane or field
    PreviousPane,
    /// Open the row, or accept
    Open,
    /// Go back one layer
    Back,

    /// Show the overview
    Overview,
    /// Show the nodes
    Nodes,
    /// Show the reports
    Reports,
    /// Show the facts
    Facts,
    /// Show the PQL workbench
    Query,
    /// Show live and past runs
    Runs,
    /// Reach any screen or action by name
    Palette,
    /// Show the keys that work here
    Help,
    /// Edit the scope
    EditScope,
    /// Undo the last change of scope
    Widen,
    /// Clear the scope
    ClearScope,
    /// Choose an environment
    PickEnvironment,
    /// Switch to another site
    SwitchContext,
    /// Reveal or mask secrets
    ToggleSecrets,
    /// Show times as local or UTC
    ToggleUtc,
    /// Turn the mouse on or off
    ToggleMouse,
    /// Load this screen again
    Refresh,
    /// Repaint the terminal
    Redraw,
    /// Suspend to the shell
    Suspend,
    /// Close the dialog, or quit
    Interrupt,
    /// Quit
    Quit,

    /// Filter the list, or search the text
    Filter,
    /// Go to the next match
    NextMatch,
    /// Go to the previous match
    PreviousMatch,
    /// Sort by the next column
    Sort,
    /// Reverse the order
    ReverseSort,
    /// Mark or unmark the row
    Mark,
    /// Mark every row shown, or none
    MarkAll,
    /// Narrow the scope to these nodes
    Narrow,
    /// Run something on these nodes
    Run,
    /// Copy to the clipboard
    Copy,
    /// Export as CSV or JSON
    Export,

    /// Show this another way
    View,
    /// Choose the time range
    Range,
    /// Choose which statuses to show
    Status,
    /// Choose which log levels to show
    Level,
    /// Choose the columns
    Columns,
    /// Show or hide inactive nodes
    Inactive,
    /// Fold or unfold rows that are alike
    Fold,
    /// Fetch the next page
    NextPage,
    /// Fetch the previous page
    PreviousPage,
    /// Show the details
    Details,
    /// Show the nodes that share this value
    Alike,
    /// Compare with another node
    Compare,
    /// Open the node
    Node,
    /// Open the report
    Report,
    /// Open the catalog
    Catalog,
    /// Explain the node's classes
    Explain,
    /// Look up a Hiera key
    Lookup,
    /// Show the commits that may be behind the failure
    Commits,

    /// Edit this
    Edit,
    /// Add a row
    Add,
    /// Delete the row
    Delete,
    /// Negate the row
    Negate,
    /// Join with "and" or "or"
    Join,
    /// Switch between the builder and raw PQL
    RawPql,
    /// Complete the word
    Complete,
    /// Accept the whole form
    Submit,
    /// Recall an earlier entry
    History,
    /// Save under a name
    Save,
    /// Open a saved query
    Saved,

    /// Choose another kind of job
    Jobs,
    /// Let the next batch start
    Continue,
    /// Stop the run; again for TERM, then KILL
    Stop,
    /// Run again on the nodes that failed
    Retry,
    /// Do the rest of an unfinished run
    Resume,
    /// Make the changes that a noop run or a preview showed
    Apply,
    /// Edit the job, and run it again
    RunAgain,
    /// Propose the job that cured this before
    Cure,
    /// Ask the nodes how Puppet is on them
    PuppetStatus,
    /// Write the note for an incident
    Incident,
    /// Change the layout of the panes
    Layout,
    /// Fill the screen with this pane
    Zoom,
    /// Follow new output
    Follow,
    /// Show how this output differs from the majority's
    Diff,
    /// Compare output exactly, or without times and the node's name
    Loose,
    /// Save every node's output
    SaveOutput,
    /// Open an interactive ssh to the node
    Shell,
}

impl Action {
    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn help(self) -> &'static str {
        self.get_documentation().unwrap_or_default()
    }

    /// Every screen gets these without offering them.
    pub fn is_movement(self) -> bool {
        self <= Self::Bottom
    }

    /// These start a run or a shell, so they are not advertised where nothing may be run.
    pub fn acts_on_nodes(self) -> bool {
        matches!(
            self,
            Self::Run
                | Self::Shell
                | Self::Retry
                | Self::Resume
                | Self::Apply
                | Self::RunAgain
                | Self::Cure
                | Self::PuppetStatus
        )
    }

    /// These work on every page that does not use their key for something of its own.
    pub fn is_global(self) -> bool {
        (Self::Back..=Self::Quit).contains(&self)
    }
}

/// An action that a screen can do right now.
#[derive(Clone, Debug)]
pub struct Offer {
    pub action: Action,
    /// A word or two for the footer. With none, the action shows only in the help and the palette.
    pub label: Option<Cow<'static, str>>,
    /// The console withdraws it while the page shows an error in place of its data.
    pub(super) needs_data: bool,
    /// The console refuses it for a confined account.
    pub(super) uses_local_files: bool,
}

/// An offer that shows in the footer, while there is room.
pub fn offer(action: Action, label: impl Into<Cow<'static, str>>) -> Offer {
    Offer { label: Some(label.into()), ..action.into() }
}

impl Offer {
    /// Keeps the offer on a page that failed to load. For actions that need no row, such as asking another question.
    #[must_use]
    pub fn even_if_failed(self) -> Self {
        Self { needs_data: false, ..self }
    }

    /// For an action that reads or writes the user's files on this screen only. Those that always do need no mark.
    #[must_use]
    pub fn using_local_files(self) -> Self {
        Self { uses_local_files: true, ..self }
    }
}

impl From<Action> for Offer {
    fn from(action: Action) -> Self {
        Self {
            action,
            label: None,
            needs_data: action != Action::Refresh,
            uses_local_files: matches!(action, Action::Export | Action::Save | Action::SaveOutput | Action::Incident),
        }
    }
}
