//! What the console asks of a server that is in trouble.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use pupdeck::demo::Demo;
use pupdeck::demo::fleet::Flavour;
use pupdeck::pql::Entity;

use super::{DEMO, node_list_in};
use crate::support::console::{Console, Surroundings};
use crate::support::home::Home;
use crate::support::watched::Watched;

const REFRESH: &str = "\x12";

fn watched_node_list(home: &Home) -> (Console, Arc<Watched>) {
    let source = Watched::new(Demo::start_as(Flavour::Demo, 40, Some(Timestamp::now())).unwrap());
    let mut console = node_list_in(Surroundings { source: Some(source.clone()), ..Surroundings::default() }, home, &[]);
    console.advance(Duration::from_secs(1));
    (console, source)
}

#[test]
fn refreshes_rest_ten_times_as_long_as_a_query_takes_until_the_server_recovers() {
    let home = Home::new();
    let (mut console, source) = watched_node_list(&home);
    source.set_delay(Duration::from_secs(12));
    console.does_not_see("slow server").send(REFRESH).sees("slow server");
    console.until("the refresh's end", |_| source.queries_in_progress() == 0);
    source.set_delay(Duration::ZERO);
    source.take_asked();

    console.advance(Duration::from_secs(100));
    assert_eq!(source.take_asked(), []);
    console.advance(Duration::from_secs(15)).does_not_see("slow server");
    assert!(source.take_asked().contains(&Entity::Nodes));
    console.advance(Duration::from_secs(31));
    assert!(source.take_asked().contains(&Entity::Nodes));
}

#[test]
fn leaving_a_screen_ends_its_queries_and_coming_back_asks_again() {
    let home = Home::new();
    let (mut console, source) = watched_node_list(&home);
    source.set_delay(Duration::from_secs(3600));
    console.send("3");
    assert_ne!(source.queries_in_progress(), 0);

    source.set_delay(Duration::ZERO);
    console.send("2").advance(Duration::from_secs(1));
    assert_eq!(source.queries_in_progress(), 0);
    console.send("3").sees("ENDED").sees(".example.com");
}

#[test]
fn a_refresh_with_nothing_new_asks_only_for_the_nodes() {
    let home = Home::new();
    let (mut console, source) = watched_node_list(&home);
    source.take_asked();
    console.send(REFRESH).advance(Duration::from_secs(1));
    // The list, and the count beside the scope.
    assert_eq!(source.take_asked(), [Entity::Nodes, Entity::Nodes]);
}

#[test]
fn the_overview_lends_its_count_of_the_fleet_to_the_scope_bar() {
    let home = Home::new();
    let source = Watched::new(Demo::start_as(Flavour::Demo, 40, Some(Timestamp::now())).unwrap());
    let surroundings = Surroundings { source: Some(source.clone()), ..Surroundings::default() };
    let mut console = Console::start_in(surroundings, &home, &DEMO);
    let scope_bar =
        |console: &mut Console| console.advance(Duration::from_secs(1)).text().lines().nth(1).unwrap().to_owned();
    let lent = scope_bar(console.sees("causes on"));
    assert!(lent.trim_end().ends_with(" nodes"), "{lent}");

    source.take_asked();
    console.send(REFRESH).advance(Duration::from_secs(1));
    // The tiles, and the hashes of the latest reports.
    assert_eq!(source.take_asked().iter().filter(|&&entity| entity == Entity::Nodes).count(), 2);
    assert_eq!(scope_bar(console.send("2")), lent);
    assert!(scope_bar(console.send("1frole=db\r\r")).contains(" of "));
}

#[test]
fn the_node_list_starts_with_the_overviews_nodes_unless_they_are_old_or_of_another_scope() {
    let home = Home::new();
    for (before, shows_rows) in [("", true), ("6", false), ("6frole=db\r\r", false)] {
        let source = Watched::new(Demo::start(40).unwrap());
        let surroundings = Surroundings { source: Some(source.clone()), ..Surroundings::default() };
        let mut console = Console::start_in(surroundings, &home, &DEMO);
        console.sees("causes on").advance(Duration::from_secs(1));
        console.send(before).advance(Duration::from_secs(if before == "6" { 40 } else { 1 }));
        source.set_delay(Duration::from_secs(3600));
        let screen = console.send("2").text();
        assert_eq!(screen.contains("db003.example.com"), shows_rows, "{screen}");
    }
}
