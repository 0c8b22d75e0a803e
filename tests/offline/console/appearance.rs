use jiff::tz::TimeZone;
use ratatui::style::Color;

use super::{demo, node_list, node_list_in};
use crate::support::console::{Console, Surroundings};
use crate::support::home::{Home, finish};

fn colours(console: &Console) -> Vec<Color> {
    console.buffer().content.iter().flat_map(|cell| [cell.fg, cell.bg]).collect()
}

#[test]
fn the_smallest_usual_terminal_shows_every_cause_and_the_first_whole() {
    let home = Home::new();
    let mut console = Console::start(&home, &["--demo"], 80, 24);
    console.sees("6 causes").sees("Runs by hour").sees("address already in use").no_longer_sees("1/6");
}

#[test]
fn a_users_theme_changes_only_what_it_names() {
    let home = Home::new();
    home.write(".config/pupdeck/themes/dark.toml", "\u{feff}\r\nfailed = \"Bold #010203\"\r\n");
    let colours = colours(&node_list(&home, &["--theme", "dark"]));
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
fn times_switch_between_local_and_utc() {
    let home = Home::new();
    let zone = TimeZone::posix("JST-9").unwrap();
    let mut console = node_list_in(Surroundings { zone, ..Surroundings::default() }, &home, &[]);
    console.send("p").sees(" JST").send("T").sees("Times are in UTC").no_longer_sees(" JST");
}
