//! The pictures in screenshots/, taken from the real console on the demo fleet with its clock stopped.
//!
//! Each test fails if its pictures are stale, and `screenshots/update` rewrites them. `walkthrough` is the recording.

mod animation;
mod picture;
mod walkthrough;

use std::time::Duration;

use regex::Regex;

use self::picture::{DARK, LIGHT, Palette};
use crate::support::console::{Console, Surroundings};
use crate::support::generated;
use crate::support::home::Home;
use crate::support::terminal::{DOWN, ENTER, ESC, TAB};

const WIDE: (u16, u16) = (120, 35);
const NARROW: (u16, u16) = (80, 24);
const JOBS: &str = "\x0f";

/// Each screen is taken wide on a dark terminal and at 80x24 on a light one.
struct Studio {
    console: Console,
    palette: &'static Palette,
    suffix: &'static str,
    _home: Home,
}

impl Studio {
    fn both() -> impl Iterator<Item = Self> {
        let both = [(WIDE, &DARK, ""), (NARROW, &LIGHT, "-80x24")];
        both.into_iter().map(|(size, palette, suffix)| Self::new("default", size, palette, suffix))
    }

    fn new(theme: &str, size: (u16, u16), palette: &'static Palette, suffix: &'static str) -> Self {
        let home = Home::new();
        let console = demo_at("2026-03-02T10:30:00Z", size, &home, &["--theme", theme]);
        Self { console, palette, suffix, _home: home }
    }

    #[track_caller]
    fn take(&mut self, name: &str, keys: &str, sign: &str) -> &mut Self {
        let (file, picture) = self.press(keys, sign).picture(name);
        generated::check(&file, &picture);
        self
    }

    /// For a screen with a real duration, date or user on it.
    #[track_caller]
    fn take_words(&mut self, name: &str, keys: &str, sign: &str) -> &mut Self {
        let (file, picture) = self.press(keys, sign).picture(name);
        check_words(&file, &picture);
        self
    }

    fn picture(&self, name: &str) -> (String, String) {
        (format!("screenshots/{name}{}.svg", self.suffix), picture::svg(&self.console.buffer(), self.palette))
    }

    #[track_caller]
    fn press(&mut self, keys: &str, sign: &str) -> &mut Self {
        self.console.send(keys).sees(sign);
        self
    }
}

fn demo_at(time: &str, size: (u16, u16), home: &Home, args: &[&str]) -> Console {
    let surroundings = Surroundings { size, demo_time: Some(time.parse().unwrap()), ..Surroundings::default() };
    Console::start_in(surroundings, home, &[&["--demo"], args].concat())
}

/// Moves to a form's field and replaces its text.
#[track_caller]
fn fill(console: &mut Console, label: &str, text: &str) {
    let focused = format!("▶ {label}");
    console.until(&focused, |console| console.text().contains(&focused) || console.send(TAB).text().contains(&focused));
    console.send("\x15").send(text);
}

/// A run's timers read the wall clock, so for pictures that are kept it must move too.
fn let_run(console: &mut Console, time: Duration) {
    if generated::is_updating() {
        std::thread::sleep(time);
    }
    console.advance(time);
}

fn count_panes(screen: &str) -> usize {
    screen.matches(['╭', '┌']).count()
}

/// Takes a picture as up to date if it has the stored one's vocabulary, apart from the user's name and the date.
#[track_caller]
fn check_words(file: &str, picture: &str) {
    let stored = std::fs::read_to_string(generated::path(file)).unwrap_or_default();
    if generated::is_updating() || words(picture) != words(&stored) {
        generated::check(file, picture);
    }
}

/// Nodes race one another, so the lines that a live pane shows may differ. Four words in five must still be the same.
#[track_caller]
fn check_live(file: &str, picture: &str) {
    let stored = words(&std::fs::read_to_string(generated::path(file)).unwrap_or_default());
    let taken = words(picture);
    if generated::is_updating() || taken.intersection(&stored).count() * 5 < taken.len().max(stored.len()) * 4 {
        generated::check(file, picture);
    }
}

fn words(svg: &str) -> std::collections::BTreeSet<String> {
    let markup_and_byline = Regex::new(r"<[^>]*>|[\w.-]+ +[A-Z][a-z]{2} \d\d \d\d:\d\d").unwrap();
    let user = pupdeck::policy::user_name(nix::unistd::getuid());
    let text = markup_and_byline.replace_all(svg, " ");
    let is_steady = |word: &&str| word.len() > 3 && *word != user && *word != "root";
    text.split(|character: char| !character.is_ascii_alphabetic()).filter(is_steady).map(String::from).collect()
}

#[test]
fn triage() {
    for mut studio in Studio::both() {
        studio.take("overview", "", "CAUSE").take("cause", "i", "app005");
        for (page, sign) in [
            ("drift", "PENDING CHANGE"),
            ("flapping", "OF RUNS"),
            ("rollout", "% current"),
            ("chart", "FROM"),
            ("events", "Events by class"),
            ("classes", "CLASS"),
            ("health", "READING"),
            ("radiator", "failed"),
        ] {
            studio.take(page, &format!("{ESC}:{page}{ENTER}"), sign);
        }
    }
}

/// A theme with colours of its own must not depend on the terminal's, so each is taken on the opposite kind.
#[test]
fn themes() {
    for (theme, palette) in [("dark", &LIGHT), ("light", &DARK), ("high-contrast", &LIGHT)] {
        Studio::new(theme, WIDE, palette, "").take(&format!("theme-{theme}"), "", "CAUSE");
    }
}

#[test]
fn browsing() {
    for mut studio in Studio::both() {
        studio.take("nodes", "2", "CERTNAME").take("node", ENTER, "reach back to").take("report", "p", "Logs");
        studio.take("catalog", &format!("{ESC}K"), "Class").take("reports", "3", "ENDED");
        studio.press("4", "clientcert").take("facts", &format!("/os.release.full{ENTER}{ENTER}"), "12.8");
    }
}

#[test]
fn explaining() {
    for mut studio in Studio::both() {
        studio.take("terraform", &format!(":terraform{ENTER}"), "missing");
        studio.press("2", "CERTNAME").take("explain", &format!("/db001{ENTER}w"), "profile::");
    }
}

#[test]
fn querying() {
    for mut studio in Studio::both() {
        studio.press("f", "Filter").press(&format!("role{ENTER}{ENTER}web{ENTER}"), "of 297 nodes match");
        studio.take("filter", "", "web002.example.com");
        studio.press(&format!("{ESC}{ESC}{ESC}"), "CAUSE").take("help", "?", "Help");
        let query = "inventory[facts.os.name, facts.role, count()] { group by facts.os.name, facts.role }";
        studio.press(&format!("{ESC}5"), "PQL").take_words("query", &format!("{query}{ENTER}"), "COUNT");
    }
}

#[test]
fn running() {
    for mut studio in Studio::both() {
        studio.press(&format!("{DOWN}r"), "18 nodes").take("run-dialog", &format!("df -h /var{TAB}INC-123"), "INC-123");
        studio.take("run-confirm", ENTER, "type their number").press(&format!("18{ENTER}"), "18/18");
        studio.take_words("runs", ESC, "replay");
    }
}

/// Puppet on the failed nodes, in batches, at the moment when the first has failed again.
#[test]
fn a_rollout() {
    for mut studio in Studio::both() {
        studio.press(&format!("{TAB}r{JOBS}puppet run{ENTER}{ENTER}"), "login");
        for (label, text) in [("Reason", "INC-123"), ("Batch", "8"), ("Max failures", "10%")] {
            fill(&mut studio.console, label, text);
        }
        studio.press(ENTER, "type their number").press(&format!("45{ENTER}"), "/45");
        let has_every_state =
            |screen: String| ["still failing", "recovered", "running"].iter().all(|sign| screen.contains(sign));
        for _ in 0..120 {
            if has_every_state(studio.console.text()) {
                break;
            }
            let_run(&mut studio.console, Duration::from_millis(250));
        }
        // By now the run has gone over to its list of changes.
        let (file, picture) = studio.press(TAB, "─ nodes").press("", "still failing").picture("run");
        let screen = studio.console.text();
        assert!(count_panes(&screen) > 1 && screen.contains("Error"), "{screen}");
        check_live(&file, &picture);
    }
}
