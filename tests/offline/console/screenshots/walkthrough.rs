//! The recording of docs/walkthrough.md: from the page at 03:00 to a confirmed fix.

use std::time::Duration;

use ratatui::layout::Rect;
use ratatui::style::{Color, Style};

use super::animation::{self, Frame};
use super::picture::DARK;
use super::{JOBS, check_live, count_panes, demo_at, fill, let_run};
use crate::support::console::Console;
use crate::support::home::Home;
use crate::support::terminal::{DOWN, ENTER, ESC, TAB};

const SIZE: (u16, u16) = (110, 30);
const GLANCE: Duration = Duration::from_millis(1_500);
const READ: Duration = Duration::from_secs(3);
/// How long each frame of a live run is held.
const BEAT: Duration = Duration::from_millis(600);

struct Recorder {
    console: Console,
    frames: Vec<Frame>,
}

impl Recorder {
    #[track_caller]
    fn press(&mut self, keys: &str, sign: &str) -> &mut Self {
        self.console.send(keys).sees(sign);
        self
    }

    /// Adds the screen, with a line below it that names the key and says what is going on.
    fn show(&mut self, lasts: Duration, key: &str, caption: &str) {
        let (columns, rows) = SIZE;
        let mut screen = self.console.buffer();
        screen.resize(Rect::new(0, 0, columns, rows + 2));
        let style = Style::new().fg(Color::Yellow).bold();
        let mut column = 1;
        if !key.is_empty() {
            column = screen.set_stringn(column, rows + 1, format!(" {key} "), usize::MAX, style.reversed()).0 + 1;
        }
        screen.set_string(column, rows + 1, caption, style);
        self.frames.push(Frame { screen, lasts });
    }

    /// Takes a frame for each `step` of the run, on the grid, until the screen shows `end`.
    #[track_caller]
    fn follow_run(&mut self, step: Duration, end: &str, caption: &str) {
        for _ in 0..30 {
            // Once the first node has ended, the run goes over to its list of changes.
            let key = if count_panes(&self.console.text()) == 0 { "Tab" } else { "" };
            let screen = self.press(if key.is_empty() { "" } else { TAB }, "─ nodes").console.text();
            if screen.contains(end) {
                return assert!(count_panes(&screen) > 1, "{screen}");
            }
            self.show(BEAT, key, caption);
            let_run(&mut self.console, step);
        }
        panic!("never saw {end:?} on:\n{}", self.console.text());
    }
}

#[test]
fn the_recording() {
    let home = Home::new();
    let mut film = Recorder { console: demo_at("2026-03-02T03:00:00Z", SIZE, &home, &[]), frames: Vec::new() };

    film.press("", "CAUSE").show(
        READ + GLANCE,
        "",
        "03:00. What is wrong? The failed nodes come down to a few causes.",
    );
    film.press(ENTER, "CERTNAME").show(READ, "Enter", "Which nodes? The cause becomes the scope of every screen.");
    film.press(&format!("{ESC}{DOWN}"), "No space left").show(GLANCE, "Esc ↓", "The second cause is a full disk.");

    film.press("r", "18 nodes").press("df -h /var", "df -h /var").show(GLANCE, "r", "Look before you touch.");
    film.press(ENTER, "type their number").press("18", "18");
    film.show(READ, "Enter", "Past ten nodes, you confirm by typing their number.");
    film.press(ENTER, "18/18").show(READ, "Enter", "Each node has its own pane.");

    film.press("1g", "CAUSE").press(&format!("r{JOBS}puppet run"), "Choose a job");
    film.show(GLANCE, "1 r Ctrl-O", "A new release cures the largest cause, so its nodes need a Puppet run.");
    film.press(&format!("{ENTER}{ENTER}"), "login");
    for (label, text) in [("Reason", "INC-123"), ("Batch", "8"), ("Max failures", "3")] {
        fill(&mut film.console, label, text);
    }
    film.press(ENTER, "type their number").press("25", "25");
    film.show(READ, "Enter", "One canary goes first, and then batches of eight.");
    film.press(ENTER, "/25").follow_run(
        Duration::from_millis(2_500),
        "25/25",
        "Each batch starts when the one before it has ended.",
    );
    film.press("", "25 recovered").show(
        READ,
        "",
        "A node counts as recovered once PuppetDB holds the report of this very run.",
    );
    film.press("1", "CAUSE").show(READ + GLANCE, "1", "The overview has already caught up.");

    check_live("screenshots/walkthrough.svg", &animation::svg(&film.frames, &DARK));
}
