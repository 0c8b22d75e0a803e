//! What all subcommands share, and those that need no fleet.

use pupdeck::cli::arguments::{self, CommandLine};
use pupdeck::pql::Selectors;

use super::fake::{Fake, ok};
use crate::support::home::Home;

#[test]
fn the_definition_has_no_clashes() {
    arguments::definition().debug_assert();
}

#[test]
fn values_at_every_level_are_kept() {
    let line = "pupdeck --fact a=1 --url http://a command --fact=-b=2 -r web run id --fact c=3 --url http://b,http://c";
    let shared = CommandLine::parse(line.split(' ')).unwrap().shared;
    assert_eq!(
        pupdeck::session::Options::try_from(shared.session)
            .unwrap()
            .puppetdb
            .urls
            .iter()
            .flat_map(|url| url.host_str())
            .collect::<String>(),
        "abc"
    );
    let selectors = Selectors::from(shared.selectors);
    assert_eq!((selectors.role.as_deref(), selectors.facts.join(" ").as_str()), (Some("web"), "a=1 -b=2 c=3"));
}

#[test]
fn flags_that_disagree_or_would_be_ignored_are_usage_errors() {
    let home = Home::new();
    for (line, expected) in [
        ("-r web nodes -r db", "--role"),
        ("--demo nodes --url http://a.invalid", "different fleets"),
        ("--demo-nodes 5 nodes", "Add --demo"),
        ("nodes --url puppetdb:8081", "not a URL"),
        ("--demo query environments{} -r web", "no certname"),
        ("nodes --status \x1b]0;x\x07", "--status"),
    ] {
        let ended = home.run(&line.split(' ').collect::<Vec<_>>()).exits(2).says(expected);
        assert!(!ended.stderr.contains(['\x1b', '\x07']));
    }
}

#[test]
fn a_query_that_the_server_would_choke_on_gets_advice_instead() {
    let home = Home::new();
    let server = Fake::start([ok("[]")]);
    let trap = r#"inventory[certname] { facts.role in ["a", "b"] }"#;
    home.run(&["query", trap, "--url", &server.url]).exits(2).says(r#"Write facts.role = "a" or"#);
    home.run(&["query", "nodes { certname = }", "--url", &server.url]).exits(2).says("column 20");
    assert!(server.requests().is_empty());
    let misleading = "nodes { deactivated is not null }";
    home.run(&["query", misleading, "--url", &server.url]).exits(0).says("note: ").says("node_state");
}

#[test]
fn columns_keep_the_order_of_the_projection() {
    let server = Fake::start([ok(r#"[{"count":2,"name":"=x"}]"#), ok("[]")]);
    let args = ["query", "facts[name, count()] { group by name }", "--format", "csv", "--url", &server.url];
    assert_eq!(Home::new().run(&args).exits(0).stdout, "name,count\n'=x,2\n");
    assert_eq!(Home::new().run(&args).exits(0).stdout, "name,count\n");
}

#[test]
fn the_manual_covers_every_command_whatever_the_settings() {
    let home = Home::new();
    home.write_settings("not TOML");
    let page = home.run(&["man"]).exits(0).stdout;
    for expected in [".TH pupdeck 1", "pupdeck command run", "pupdeck snapshot diff", r"\-\-canary", r"\-\-cacert"] {
        assert!(page.contains(expected), "no {expected}");
    }
}
