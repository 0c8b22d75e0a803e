use std::fmt::Write;

use pupdeck::tui::{Action, Keymap};
use strum::VariantArray;

use super::{node_list, small};
use crate::support::generated;
use crate::support::home::Home;
use crate::support::terminal::{DOWN, ENTER, ESC};

#[test]
fn the_key_reference_matches_the_keymaps() {
    let keymaps = ["default", "emacs"].map(|name| Keymap::load(name, None).unwrap());
    let mut table = "| Action | Does | default | emacs, where it differs |\n|---|---|---|---|\n".to_owned();
    for &action in Action::VARIANTS {
        let [default, emacs] = keymaps.each_ref().map(|keymap| format!("`{}`", keymap.all_keys(action).join("` `")));
        let emacs = if emacs == default { "" } else { &emacs };
        writeln!(table, "| `{}` | {} | {default} | {emacs} |", action.name(), action.help()).unwrap();
    }
    let page = std::fs::read_to_string(generated::path("docs/keys.md")).unwrap();
    generated::check("docs/keys.md", &(page.split("| Action | Does").next().unwrap().to_owned() + &table));
}

#[test]
fn a_rebound_key_works_and_shows_in_the_footer_and_the_help() {
    let home = Home::new();
    home.write(".config/pupdeck/keymaps/default.toml", "FILTER = \"s\"\r\n");
    let mut console = node_list(&home, &[]);
    console.sees("s filter").send("sweb001").sees("1 of 39 match").send(ESC).send("?filter the");
    console.until("the new key", |console| {
        console.text().split_whitespace().collect::<String>().contains("searchthetexts")
    });
}

#[test]
fn the_emacs_keymap_moves_and_opens_the_palette() {
    let home = Home::new();
    node_list(&home, &["--keymap", "emacs"]).send("\x0e\x0e\x10").sees("2/39").send("\x1bx").sees("Go to, or do");
}

#[test]
fn the_palette_does_actions_and_never_runs_a_shell() {
    let home = Home::new();
    let mut console = node_list(&home, &[]);
    console
        .send(":touch ran")
        .send(ENTER)
        .sees("Nothing matches")
        .send(ESC)
        .palette("inactive")
        .sees("with inactive nodes");
    assert!(!std::path::Path::new("ran").exists());
}

#[test]
fn the_footer_names_the_key_that_widens_a_narrowed_scope() {
    let home = Home::new();
    let mut console = small(&home, &["-r", "db"]);
    console.sees("0 widen").send("0").sees("every active node").no_longer_sees("widen");
    console.sees("Systemd start").send(ENTER).sees("cause: ").send("3").sees("ENDED").sees("< widen");
    console.send("<").sees("every active node").no_longer_sees("widen");
}

#[test]
fn the_palette_knows_puppetboards_names() {
    let home = Home::new();
    let mut console = node_list(&home, &[]);
    for typed in ["fail", "failures"] {
        console.palette(typed).sees("Failures by cause").palette("inventory").sees("CERTNAME");
    }
}

#[test]
fn the_help_and_the_palette_cut_nothing_at_80_columns() {
    let home = Home::new();
    let mut console = small(&home, &[]);
    let position = regex::Regex::new(r" 1/(\d+) ").unwrap();
    console.sees("No space left");
    for (key, title) in [("?", "Help: "), (":", "Go to, or do")] {
        let count: usize = position.captures(&console.send(key).sees(title).text()).unwrap()[1].parse().unwrap();
        for line in 1..=count {
            let screen = console.sees(&format!(" {line}/{count} ")).text();
            assert!(!screen.contains('…'), "{screen}");
            console.send(DOWN);
        }
        console.send(ESC).no_longer_sees(title);
    }
}

#[test]
fn the_radiator_names_the_key_that_leaves_it() {
    let home = Home::new();
    let mut console = small(&home, &[]);
    console.sees("39 nodes").palette("radiator").sees("as of").sees("esc back").send(ESC).sees("1 Overview");
}

/// A named action may have any key that the first release left free, and would lose it to a new default.
#[test]
fn no_default_key_is_one_that_the_first_release_left_free() {
    let keymap: toml::Table = include_str!("../../../keymaps/default.toml").parse().unwrap();
    let bound = toml::Value::from(keymap).to_string();
    for key in "BDJOPQUXYZm789#$%&+-.,;^_~|".chars() {
        assert!(!bound.contains(&format!("\"{key}\"")), "{key}");
    }
    assert!(bound.contains("\"R\""));
}
