//! What pupdeck says of a snapshot's limits.

use super::on_test_fleet;
use crate::support::console::Console;
use crate::support::home::Home;

fn console_on_saved(home: &Home, options: &[&str]) -> Console {
    on_test_fleet(home, 20, &[&["snapshot", "save", "fleet.db"], options].concat()).exits(0);
    Console::start(home, &["--snapshot", "fleet.db"], 80, 24)
}

#[test]
fn the_banner_names_the_saved_scope_and_the_lack_of_history_in_one_line() {
    const BANNER: &str = "As of 2026-03-02 10:30; only role db; only latest reports (--since saves more)";
    let home = Home::new();
    let mut console = console_on_saved(&home, &["-r", "db"]);
    console.sees(BANNER).palette("flapping").sees("holds only the latest reports").sees("`--since 1d`");
    console.no_longer_sees("Nothing changed").palette("radiator").sees("2 nodes · as of").sees(BANNER);
}

#[test]
fn a_short_history_says_when_it_starts() {
    let home = Home::new();
    let mut console = console_on_saved(&home, &["--since", "150m"]);
    console.sees("As of 2026-03-02 10:30 UTC; reports since 08:");
    console.palette("flapping").sees("holds reports only since 08:");
}

#[test]
fn flapping_warns_only_of_a_window_that_the_history_does_not_fill() {
    let home = Home::new();
    let mut console = console_on_saved(&home, &["--since", "2d"]);
    console.sees("reports since Mar 01").palette("flapping").sees("Flapping over 1 day").no_longer_sees("Loading");
    assert!(!console.text().contains("This snapshot holds"), "{}", console.text());
    console.send("t").sees("holds reports only since Mar 01").sees("`--since 7d`");
}

#[test]
fn a_page_with_only_an_error_offers_no_run() {
    let home = Home::new();
    let mut console = console_on_saved(&home, &["-r", "db"]);
    console.sees("2 nodes").send("2").sees("CERTNAME").send("w").sees("› Classes of").sees("no control repository");
    console.sees("try again").does_not_see("r run").send("r").does_not_see("Run ");
    console.palette("terraform").sees("Press e to open one").sees("e open state").no_longer_sees("r run");
    console.palette("classification").sees("› Classification").sees("no control repository").no_longer_sees("r run");
}

#[test]
fn health_names_each_reading_once() {
    let home = Home::new();
    let mut console = console_on_saved(&home, &["-r", "db"]);
    let screen = console.sees("2 nodes").palette("health").sees("saved from  demo").text();
    assert!(screen.matches(" source ").count() == 1 && screen.contains(" note  "), "{screen}");
}

#[test]
fn subcommands_also_say_what_a_snapshot_cannot_tell() {
    let home = Home::new();
    on_test_fleet(&home, 20, &["snapshot", "save", "fleet.db"]).exits(0);
    home.run(&["failures", "--snapshot", "fleet.db"]).exits(0).says("holds only the latest reports");
    let diff = home.run(&["snapshot", "diff", "fleet.db", "fleet.db", "-r", "wbe"]);
    diff.exits(0).says("No node in either snapshot matches role wbe.");
}
