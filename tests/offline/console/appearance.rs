use vt100::Color;

use super::{demo, node_list, on_row, wrote};
use crate::support::home::{Home, finish};
use crate::support::terminal::{DOWN, ENTER, Terminal};

fn colours(terminal: &Terminal) -> Vec<Color> {
    let screen = terminal.screen();
    let cells = (0..35).flat_map(|row| (0..120).map(move |column| (row, column)));
    cells
        .filter_map(|(row, column)| screen.cell(row, column))
        .flat_map(|cell| [cell.fgcolor(), cell.bgcolor()])
        .collect()
}

#[test]
fn no_color_leaves_symbols_and_words() {
    let home = Home::new();
    let mut terminal = node_list(demo(&home, &["--theme", "dark"]).env("NO_COLOR", "1"));
    on_row(&mut terminal, "✗ failed");
    assert!(colours(&terminal).iter().all(|colour| *colour == Color::Default));
}

#[test]
fn a_locale_without_utf_8_gets_only_ascii() {
    let home = Home::new();
    let mut terminal = Terminal::start(demo(&home, &[]).env("LANG", "C"), 80, 24);
    terminal
        .sees("39 nodes")
        .no_longer_sees("loading")
        .send("2")
        .sees("x failed")
        .send(ENTER)
        .sees("Facts")
        .send("?")
        .sees("Help");
    assert!(terminal.raw().is_ascii());
}

#[test]
fn the_smallest_usual_terminal_shows_every_cause_and_the_first_whole() {
    let home = Home::new();
    let mut terminal = Terminal::start(&home.command(&["--demo"]), 80, 24);
    terminal.sees("6 causes").sees("Runs by hour").sees("address already in use").no_longer_sees("1/6");
}

#[test]
fn a_users_theme_changes_only_what_it_names() {
    let home = Home::new();
    home.write(".config/pupdeck/themes/dark.toml", "\u{feff}\r\nfailed = \"Bold #010203\"\r\n");
    let colours = colours(&node_list(&demo(&home, &["--theme", "dark"])));
    assert!(colours.contains(&Color::Rgb(1, 2, 3)) && colours.contains(&Color::Rgb(0x14, 0x17, 0x1d)));
}

#[test]
fn a_bad_theme_or_keymap_names_its_line() {
    let home = Home::new();
    let cases = [
        ("theme", "dim = \"red\"\n\nfailed = \"bold rad\"", "line 3: \"rad\" is not a colour"),
        ("theme", "\nfaild = \"red\"", "line 2: unknown variant `faild`"),
        ("keymap", "up = \"k\"\nquit = \"ctrl-qq\"", "line 2: \"ctrl-qq\" is not a key"),
        ("keymap", "\n\nleap = \"x\"", "line 3: there is no action named \"leap\""),
    ];
    for (kind, text, complaint) in cases {
        home.write(&format!(".config/pupdeck/{kind}s/mine.toml"), text);
        finish(demo(&home, &[&format!("--{kind}"), "mine"]), "").exits(2).says(&format!("mine.toml, {complaint}"));
    }
    finish(demo(&home, &["--theme", "solar"]), "").exits(2).says("default, dark, light, high-contrast");
}

#[test]
fn moving_the_cursor_sends_only_the_rows_that_changed() {
    let home = Home::new();
    let mut terminal = node_list(demo(&home, &[]).env("PUPDECK_DEMO_NOW", "2025-03-04T10:30:00Z"));
    let before = terminal.raw().len();
    terminal.send(DOWN).sees("2/39");
    let sent = String::from_utf8_lossy(&terminal.raw()[before..]).into_owned();
    assert_eq!(sent.matches(".example.com").count(), 2, "{sent:?}");
}

#[test]
fn the_mouse_can_be_left_to_the_terminal() {
    let home = Home::new();
    home.write_settings("[console]\nmouse = false\n");
    let mut terminal = node_list(&demo(&home, &[]));
    assert!(!wrote(&terminal, "\x1b[?1000h"));
    assert!(wrote(terminal.send("M").sees("Mouse on"), "\x1b[?1000h"));
}

#[test]
fn times_switch_between_local_and_utc() {
    let home = Home::new();
    let mut terminal = node_list(demo(&home, &[]).env("TZ", "JST-9"));
    terminal.send("p").sees(" JST").send("T").sees("Times are in UTC").no_longer_sees(" JST");
}
