//! Ordering a fact: the types that are refused, and the amounts that the builder reads.

use pupdeck::launch::targets::{self, Selection};
use pupdeck::pql::Scope;
use pupdeck::pql::builder::{FilterRule, Operator, RuleSubject};
use pupdeck::session::{Options, Session};

use super::generated::site;
use super::ordering_cases::{self, TOO_LARGE};
use crate::support::home::{Home, finish};
use crate::support::terminal::{ENTER, ESC, Terminal};

fn home_with_snapshot() -> Home {
    let home = Home::new();
    let mut save = home.command(&["--demo", "--demo-nodes", "12", "snapshot", "save", "fleet.db"]);
    save.env("PUPDECK_DEMO_FLEET", "test");
    finish(save, "").exits(0);
    home
}

#[test]
fn a_snapshot_refuses_a_type_that_no_node_has() {
    let home = home_with_snapshot();
    ordering_cases::check(|args| home.run(&[&["--snapshot", "fleet.db"], args].concat()));
    home.run(&["snapshot", "diff", "fleet.db", "fleet.db", "-q", TOO_LARGE]).exits(2).says("as a number");
    home.run(&["--snapshot", "fleet.db", "-q", TOO_LARGE]).exits(2).says("as a number");
}

#[test]
fn the_inventorys_plugin_is_refused_too() {
    let home = home_with_snapshot();
    let plugin = format!("{{_plugin: puppetdb, query: 'inventory[certname] {{ {TOO_LARGE} }}'}}");
    home.write("hosts.yaml", format!("groups: [{{name: large, targets: [{plugin}]}}]"));
    let shown = home.run(&["--snapshot", "fleet.db", "inventory", "show", "-i", "hosts.yaml", "-t", "large"]);
    assert_eq!(shown.exits(2).says("group large").says("400000000000").stdout, "");
}

#[tokio::test]
async fn a_scope_that_was_never_checked_cannot_become_targets() {
    let home = Home::new();
    let options =
        Options { demo: true, demo_nodes: Some(3), config: Some(home.write_settings("")), ..Options::default() };
    let session = Session::open(options).unwrap();
    let selection = Selection::Scope(Scope::parse(TOO_LARGE).unwrap());
    let refusal = targets::list(&session, Some(&selection)).await.err().unwrap();
    assert!(refusal.cause.contains("as a number"), "{refusal}");
}

#[test]
fn only_an_ordered_fact_costs_a_query() {
    let home = home_with_snapshot();
    let queries = |scope| {
        let listed = home.run(&["--snapshot", "fleet.db", "-v", "nodes", "-q", scope]).exits(0);
        listed.stderr.matches("query answered").count()
    };
    let usual = queries("nodes {}");
    assert_eq!(queries(r#"facts.patch_wave = 1 and report_timestamp > "2020-01-01""#), usual);
    assert_eq!(queries("facts.patch_wave > 0"), usual + 1);
}

#[test]
fn the_builder_reads_amounts_in_the_facts_own_unit() {
    let made = |fact, text| {
        let rule = FilterRule::typed(RuleSubject::parse(fact).unwrap(), Operator::Above, text, &site());
        rule.map_or_else(|error| error.message, |rule| rule.values_text())
    };
    for (fact, typed, expected) in [
        ("memory.system.total_bytes", "400GB", "400000000000"),
        ("memory.system.total_bytes", "1.5 GiB", "1610612736"),
        ("memory.system.total_bytes", "5m", "5242880"),
        ("memorysize_mb", "1.5 GiB", "1536"),
        ("blockdevice_sda_size", "1TB", "1000000000000"),
        ("system_uptime.seconds", "5m", "300"),
        ("system_uptime.hours", "30d", "720"),
        ("uptime_days", "36h", "1.5"),
        ("uptime_days", "1.50", "1.5"),
        ("uptime_days", "\"30d\"", "\"30d\""),
        ("uptime_days", "400GB", "`400GB` is not a number of days"),
        ("memory.system.total", "400GB", "this fact's name gives no unit"),
        ("kernelrelease", "5.10.0", "\"5.10.0\""),
    ] {
        assert_eq!(made(fact, typed), expected, "{fact} > {typed}");
    }
}

#[test]
fn the_filter_dialog_shows_what_it_made_and_refuses_a_wrong_type() {
    let home = Home::new();
    let mut terminal = Terminal::start(&home.command(&["--demo", "--demo-nodes", "12"]), 80, 24);
    terminal.sees("every active node").send("f").send(TOO_LARGE).sees("✗ not counted").sees("nodes have that fact");
    terminal.send(ENTER).sees("400000000000").send(ESC).sees("✗ not counted");
    terminal.send(ESC).no_longer_sees("not counted").sees("every active node");

    terminal.send("fmemory.system.total_bytes > 400GB").sees("400GB is 400000000000 bytes").sees(" 0 of 12 nodes");
    terminal.send(ENTER).send(ENTER).no_longer_sees("every active node").sees("total_bytes > 400000000000");
}
