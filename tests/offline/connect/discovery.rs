//! Where the server's address comes from.

use std::fs;

use pupdeck::config::puppetdb::PuppetDbOverrides;
use pupdeck::session::{Options, Session};

use super::fake::{Fake, ok};
use crate::support::home::{Ended, Home, finish};

/// A server that answers with its own name.
fn named(name: &str) -> Fake {
    Fake::start([ok(format!(r#"[{{"certname":"{name}"}}]"#))])
}

/// With `system/etc` in the home folder for `/etc`, where this machine may have real settings.
fn ask(home: &Home, flags: &[&str]) -> Ended {
    let mut command = home.command(&[&["query", "nodes[certname] {}", "--format", "names"], flags].concat());
    command.env("PUPDECK_SYSTEM_ROOT", home.path().join("system"));
    finish(command, "")
}

fn as_windows_saves_it(text: &str) -> String {
    format!("\u{feff}{}\r\n\r\n", text.replace('\n', "\r\n"))
}

#[test]
fn each_place_gives_way_to_the_one_before_it() {
    let home = Home::new();
    for (name, path, text) in [
        ("system terminus", "system/etc/puppet/puppetdb.conf", "[main]\nserver_urls = URL"),
        ("terminus", ".puppetlabs/etc/puppet/puppetdb.conf", "# Managed\n[main]\nserver_urls = URL"),
        (
            "system client",
            "system/etc/puppetlabs/client-tools/puppetdb.conf",
            r#"{"puppetdb": {"server_urls": "URL"}}"#,
        ),
        ("client", ".puppetlabs/client-tools/puppetdb.conf", r#"{"puppetdb": {"server_urls": "URL/"}}"#),
        ("system bolt", "system/etc/puppetlabs/bolt/bolt-defaults.yaml", "puppetdb:\n  server_urls: URL"),
        ("old bolt", "bolt.yaml", "puppetdb:\n  server_urls: [URL]"),
        ("bolt", "bolt-project.yaml", "puppetdb:\n  server_urls: URL"),
        ("own", ".config/pupdeck/config.toml", "[puppetdb]\nserver_urls = ['URL/pdb/query/v4']"),
    ] {
        let server = named(name);
        home.write(path, as_windows_saves_it(&text.replace("URL", &server.url)));
        assert_eq!(ask(&home, &[]).exits(0).stdout.trim(), name);
        assert!(server.requests()[0].starts_with("POST /pdb/query/v4 "), "{:?}", server.requests());
    }
    assert_eq!(ask(&home, &["--url", &named("flag").url]).exits(0).stdout, "flag\n");
}

#[test]
fn with_no_settings_it_says_where_it_looked_and_what_to_do() {
    let ended = ask(&Home::new(), &[]).exits(2).says("--url").says("--demo");
    for place in ["pupdeck/config.toml", "bolt-project.yaml", "client-tools/puppetdb.conf", "/etc/puppet/puppetdb.conf"]
    {
        assert!(ended.stderr.contains(place), "{}", ended.stderr);
    }
}

#[test]
fn contexts_are_chosen_by_name_or_by_default() {
    let home = Home::new();
    let prod = named("prod");
    let stage = named("stage");
    let context = |name: &str, server: &Fake| format!("[contexts.{name}.puppetdb]\nserver_urls = '{}'\n", server.url);
    let contexts = context("prod", &prod) + &context("stage", &stage);
    home.write_settings(&format!("default_context = 'stage'\n{contexts}"));
    assert_eq!(ask(&home, &[]).exits(0).stdout, "stage\n");
    assert_eq!(ask(&home, &["--context", "prod"]).exits(0).stdout, "prod\n");
    ask(&home, &["--context", "live"]).exits(2).says("prod, stage");

    home.write_settings(&contexts);
    ask(&home, &[]).exits(2).says("--context").says("prod, stage");
}

#[test]
fn switching_context_leaves_the_url_flag_and_revealed_secrets_behind() {
    let home = Home::new();
    let config =
        home.write_settings("[contexts.prod]\n[contexts.stage]\npuppetdb.server_urls = 'http://stage.invalid'");
    let puppetdb =
        PuppetDbOverrides { urls: vec!["http://prod.invalid".parse().unwrap()], ..PuppetDbOverrides::default() };
    let options = Options { puppetdb, config: Some(config), show_secrets: true, read_only: true, ..Options::default() };
    let stage = Session::open(options).unwrap().switch_context("stage").unwrap();
    assert_eq!(stage.discover().connection.unwrap().urls[0].host_str(), Some("stage.invalid"));
    assert!(!stage.shows_secrets() && stage.policy().permit().is_err());
}

#[test]
fn a_read_only_context_refuses_runs() {
    let home = Home::new();
    home.write_settings("[contexts.audit]\nread_only = true");
    home.run(&["command", "run", "true", "-t", "a.invalid", "--yes"]).exits(3).says("audit");
}

#[test]
fn a_broken_file_is_named_with_its_line() {
    let home = Home::new();
    let path = home.write(".puppetlabs/client-tools/puppetdb.conf", "{\n\"puppetdb\": {\"server_urls\": \"db:8081\"}}");
    ask(&home, &[]).exits(2).says(&path.display().to_string()).says("line 2").says("not a URL");
    ask(&home, &["--url", &named("flag").url]).exits(0);
    ask(&home, &["--config", "missing.toml"]).exits(2).says("missing.toml");
}

#[test]
fn a_token_is_read_from_its_file_and_never_shown() {
    let home = Home::new();
    let server = named("a");
    home.write(".puppetlabs/token", "default");
    ask(&home, &["--url", &server.url]).exits(0);
    assert!(!server.requests()[0].contains("x-authentication"), "the default token went over plain HTTP");

    let file = home.write("token", as_windows_saves_it("s3cret"));
    ask(&home, &["--url", &server.url, "--token", "token"]).exits(0);
    assert!(server.requests()[1].contains("x-authentication: s3cret\r\n"));

    fs::write(file, "s3cret\nmore").unwrap();
    for given in ["token", "s3cret"] {
        assert!(!ask(&home, &["--url", &server.url, "--token", given]).exits(2).stderr.contains("s3cret"));
    }
}
