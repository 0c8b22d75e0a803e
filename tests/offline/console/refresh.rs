//! Timed refreshes, watched through a Terraform state file that changes under the console.

use std::time::Duration;

use serde_json::{Value, json};

use super::{node_list, on_row};
use crate::support::console::Console;
use crate::support::home::Home;
use crate::support::terminal::ENTER;

fn write_state(home: &Home, machines: &[(&str, &str)]) {
    let instance = |(name, address): &(&str, &str)| json!({"index_key": name, "attributes": {"id": name, "tags": {"Name": name}, "private_ip": address}});
    let instances: Value = machines.iter().map(instance).collect();
    let resource = json!({"mode": "managed", "type": "aws_instance", "name": "new", "instances": instances});
    home.write("site.tfstate", json!({"version": 4, "resources": [resource]}).to_string());
}

const ALPHA: (&str, &str) = ("alpha", "192.0.2.1");
const BRAVO: (&str, &str) = ("bravo", "192.0.2.2");
const CHARLIE: (&str, &str) = ("charlie", "192.0.2.3");

fn watching_state(home: &Home, refresh_seconds: u32) -> Console {
    home.write_settings(&format!("[console]\nrefresh = {refresh_seconds}\n"));
    write_state(home, &[ALPHA, BRAVO]);
    let mut console = node_list(home, &[]);
    let path = home.path().join("site.tfstate");
    console.palette("terraform").send("e").paste(path.to_str().unwrap()).send(ENTER).sees("bravo");
    console
}

#[test]
fn a_page_refreshes_when_its_interval_is_over_and_not_before() {
    let home = Home::new();
    let mut console = watching_state(&home, 300);
    write_state(&home, &[ALPHA, CHARLIE]);
    console.advance(Duration::from_secs(295)).does_not_see("charlie");
    let screen = console.advance(Duration::from_secs(7)).text();
    assert!(screen.contains("charlie") && !screen.contains("bravo"), "{screen}");
}

#[test]
fn with_the_timer_off_only_the_key_refreshes() {
    let home = Home::new();
    let mut console = watching_state(&home, 0);
    write_state(&home, &[ALPHA, CHARLIE]);
    console.advance(Duration::from_secs(120)).does_not_see("charlie").send("\x12").sees("charlie");
}

#[test]
fn a_failed_refresh_keeps_the_rows_and_their_keys_until_one_succeeds() {
    let home = Home::new();
    let mut console = watching_state(&home, 10);
    home.write("site.tfstate", "{");
    console.sees("stale, the refresh failed").sees("bravo").sees("r run");
    write_state(&home, &[ALPHA, CHARLIE]);
    console.sees("charlie").does_not_see("stale");
}

#[test]
fn a_mark_whose_row_has_gone_is_not_replaced_by_the_cursor() {
    let home = Home::new();
    let mut console = watching_state(&home, 10);
    on_row(console.send("g"), "alpha").send(" ");
    write_state(&home, &[BRAVO, CHARLIE]);
    console.sees("1 marked, 1 gone").send("r").does_not_see("╭");
    on_row(console.send("g"), "bravo").send(" r").sees("1 node  192.0.2.2");
    console.sees("no longer in the list: 1 marked row");
}
