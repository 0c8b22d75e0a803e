//! The pictures in screenshots/, taken from the real program on the demo fleet with its clock stopped.

use std::time::{Duration, Instant};

use super::picture::{self, DARK, LIGHT, Palette};
use crate::support::generated;
use crate::support::home::Home;
use crate::support::terminal::{DOWN, ENTER, ESC, TAB, Terminal};

const WIDE: (u16, u16) = (120, 35);
const NARROW: (u16, u16) = (80, 24);
/// How long a screen must stand still to count as finished, when there is no stored picture to wait for.
const STILLNESS: Duration = Duration::from_secs(2);

/// Each screen is taken wide on a dark terminal and at 80x24 on a light one.
struct Studio {
    terminal: Terminal,
    palette: &'static Palette,
    suffix: &'static str,
    _home: Home,
}

impl Studio {
    fn both() -> impl Iterator<Item = Self> {
        let both = [(WIDE, &DARK, ""), (NARROW, &LIGHT, "-80x24")];
        both.into_iter().map(|(size, palette, suffix)| Self::new("default", size, palette, suffix))
    }

    fn new(theme: &str, (columns, rows): (u16, u16), palette: &'static Palette, suffix: &'static str) -> Self {
        let home = Home::new();
        let mut command = home.command(&["--demo", "--theme", theme]);
        let mut terminal = Terminal::start(command.env("PUPDECK_DEMO_NOW", "2026-03-02T10:30:00Z"), columns, rows);
        terminal.sees("2.15.0 100%");
        Self { terminal, palette, suffix, _home: home }
    }

    fn take(&mut self, name: &str, keys: &str, sign: &str) -> &mut Self {
        self.take_as(name, keys, sign, str::to_owned)
    }

    /// Pictures count as the same if `essence` makes them so.
    fn take_as(&mut self, name: &str, keys: &str, sign: &str, essence: fn(&str) -> String) -> &mut Self {
        self.terminal.send(keys).sees(sign);
        let name = format!("screenshots/{name}{}.svg", self.suffix);
        let stored = std::fs::read_to_string(generated::path(&name)).unwrap_or_default();
        let mut picture = String::new();
        let mut changed = Instant::now();
        let patience = if generated::is_updating() { STILLNESS } else { 10 * STILLNESS };
        while changed.elapsed() < patience || self.terminal.text().contains("oading") {
            let latest = picture::svg(&self.terminal.screen(), self.palette);
            if essence(&latest) == essence(&stored) {
                return self;
            } else if latest != picture {
                picture = latest;
                changed = Instant::now();
            }
            std::thread::sleep(Duration::from_millis(50));
        }
        generated::check(&name, &picture);
        self
    }

    fn no_longer_loading(&mut self) -> &mut Self {
        self.terminal.no_longer_sees("loading");
        self
    }

    fn press(&mut self, keys: &str, sign: &str) -> &mut Self {
        self.terminal.send(keys).sees(sign);
        self
    }
}

/// For a picture that holds a real duration, date or user: only its words are compared.
fn words(svg: &str) -> String {
    let user = nix::unistd::User::from_uid(nix::unistd::getuid()).unwrap().unwrap().name;
    let varying =
        regex::Regex::new(&format!(r"<[^>]*>|\b(root|{}|[A-Z][a-z]{{2}} \d\d)\b|[^A-Za-z<]+", regex::escape(&user)))
            .unwrap();
    varying.replace_all(svg, "").into_owned()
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
        studio.take("nodes", "2", "CERTNAME").take("node", ENTER, "clientcert").take("report", "p", "Logs");
        studio.take("catalog", &format!("{ESC}K"), "Class").take("reports", "3", "ENDED");
        studio.press("4", "clientcert").take("facts", &format!("/os.release.full{ENTER}{ENTER}"), "12.8");
    }
}

#[test]
fn explaining() {
    for mut studio in Studio::both() {
        studio.take("terraform", &format!(":terraform{ENTER}"), "missing");
        studio.press("2", "CERTNAME").no_longer_loading().take("explain", &format!("/db001{ENTER}w"), "profile::");
    }
}

#[test]
fn querying() {
    for mut studio in Studio::both() {
        studio.press("f", "Filter").take("filter", &format!("role{ENTER}{ENTER}web{ENTER}"), "of 297 nodes match");
        studio.press(&format!("{ESC}{ESC}{ESC}"), "CAUSE").take("help", "?", "Help");
        let query = "inventory[facts.os.name, facts.role, count()] { group by facts.os.name, facts.role }";
        studio.press(&format!("{ESC}5"), "PQL").take_as("query", &format!("{query}{ENTER}"), "COUNT", words);
    }
}

#[test]
fn running() {
    for mut studio in Studio::both() {
        studio.press(&format!("{DOWN}r"), "18 nodes").take("run-dialog", &format!("df -h /var{TAB}INC-123"), "INC-123");
        studio.take("run-confirm", ENTER, "type their number").take_as("run", &format!("18{ENTER}"), "✓ ok", words);
        studio.take_as("runs", ESC, "replay", words);
    }
}
