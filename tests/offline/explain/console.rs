use serde_json::Value;

use crate::support::console::Console;
use crate::support::home::Home;
use crate::support::terminal::{ENTER, ESC};

fn demo(home: &Home) -> Console {
    let mut console = Console::start(home, &["--demo", "--demo-nodes", "40"], 120, 35);
    console.sees("Overview");
    console
}

#[test]
fn a_difference_leads_to_its_line_and_on_to_any_key() {
    let home = Home::new();
    let mut console = demo(&home);
    console.palette("classification").sees("extra profile::geoip").send("/db001").send(ENTER).send(ENTER);
    console.sees("knocked out by").sees("site/role/manifests/db.pp:2").sees("in no Terraform state");
    console.send("W").sees("[encrypted: PKCS7]").sees("[masked]").send("/sysctl").send(ENTER).send(ENTER);
    console.sees("deep, from data/common.yaml:6").sees("data/role/db.yaml:2");
    console.send("W").sees("Look up").send(".\"vm.swappiness\"").send(ENTER);
    console.until("the value alone", |console| console.text().lines().any(|line| line.trim() == "1"));
    console.send(ESC).sees("1 of 9 match");
    assert!(!console.has_ever_shown("not-a-real-password"));
}

#[test]
fn a_data_file_leads_to_its_nodes() {
    let home = Home::new();
    let mut console = demo(&home);
    console.palette("hiera files").sees("no node in the scope").send("/role/db.yaml").send(ENTER).send(ENTER);
    console.sees("uses data/role/db.yaml").sees("db004.example.com").no_longer_sees("web001");
}

#[test]
fn a_missing_machine_is_a_run_target_by_its_address() {
    let home = Home::new();
    let listed = home.run(&["--demo", "--demo-nodes", "40", "terraform", "check", "--format", "csv"]).exits(1).stdout;
    let address = listed.lines().nth(1).unwrap().split(',').nth(3).unwrap();
    let mut console = demo(&home);
    console
        .palette("terraform")
        .sees("missing 2")
        .sees("module.web_")
        .send("/web013")
        .send(ENTER)
        .sees("has not checked in");
    console.send("r").send("cloud-init status").send(ENTER);
    console.until("the address as a target", |console| console.text().matches(address).count() > 1);
}

fn export(console: &mut Console, home: &Home, name: &str) -> Vec<Value> {
    serde_json::from_str(&console.export(home, name)).unwrap()
}

#[test]
fn exports_hold_what_the_commands_print() {
    let home = Home::new();
    let printed =
        |args: &[&str]| home.run(&[&["--demo", "--demo-nodes", "40", "--format", "json"], args].concat()).json();
    let mut console = demo(&home);

    console.palette("classification").sees("› Classification").sees("extra profile::geoip");
    assert_eq!(Value::from(export(&mut console, &home, "nodes.json")), printed(&["classes"]));
    console.send("/db001").send(ENTER).send(ENTER).sees("knocked out by");
    let explained = printed(&["classes", "--node", "db001.example.com", "--explain"]);
    assert_eq!(Value::from(export(&mut console, &home, "classes.json")), explained);

    console.palette("hiera files").sees("› Hiera files").sees("no node in the scope");
    let files = export(&mut console, &home, "files.json");
    assert!(files.iter().all(|file| file["count"] == file["nodes"].as_array().unwrap().len()), "{files:?}");
    let databases = files.iter().find(|file| file["file"] == "data/role/db.yaml").unwrap();
    assert!(databases["nodes"].as_array().unwrap().contains(&"db004.example.com".into()), "{databases}");

    console.palette("terraform").sees("› Terraform").sees("missing 2");
    let machines = export(&mut console, &home, "machines.json");
    let missing: Value = machines.iter().filter(|it| it["state"] == "missing").map(|it| it["name"].clone()).collect();
    assert_eq!(missing, printed(&["terraform", "check"])["missing"]);
}
