//! Where the log goes, and what it leaves out.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use super::fake::{Fake, Reply, ok};
use crate::support::home::{Home, finish};

const NODES: [&str; 4] = ["--demo", "--demo-nodes", "3", "nodes"];

#[test]
fn verbose_works_anywhere_and_leaves_the_data_alone() {
    let home = Home::new();
    let line = |before: &[&str], between: &[&str], after: &[&str]| {
        let show = ["show", "--demo", "--demo-nodes", "3", "-q", "nodes {}"];
        home.run(&[before, &["inventory"], between, &show, after].concat()).exits(0)
    };
    let quiet = line(&[], &[], &[]);
    assert_eq!(quiet.stderr, "");
    for flag in ["-v", "-vv", "--verbose"] {
        let flag = &[flag][..];
        for ended in [line(flag, &[], &[]), line(&[], flag, &[]), line(&[], &[], flag), line(flag, flag, flag)] {
            assert_eq!(ended.stderr.matches("query answered").count(), 1, "{}", ended.stderr);
            assert_eq!(ended.says("server=\"demo\"").says("rows=3").stdout, quiet.stdout);
        }
    }
    home.run(&["--demo", "-v"]).exits(2).says("--log-file");
}

#[test]
fn the_file_is_private_and_added_to_and_the_flag_beats_the_variable() {
    let home = Home::new();
    let old = home.write("old.log", "kept\n");
    fs::set_permissions(&old, PermissionsExt::from_mode(0o644)).unwrap();
    for flags in [&[][..], &["--log-file", "new.log"]] {
        let mut command = home.command(&[&NODES, flags].concat());
        command.env("PUPDECK_LOG", &old);
        assert_eq!(finish(command, "").exits(0).stderr, "");
    }
    for path in [old.clone(), home.path().join("new.log")] {
        assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o600);
        assert_eq!(fs::read_to_string(path).unwrap().matches("pupdeck started").count(), 1);
    }
    assert!(fs::read_to_string(old).unwrap().starts_with("kept\n"));
}

#[test]
fn a_file_that_cannot_be_opened_is_an_error_and_a_full_disk_is_not() {
    let home = Home::new();
    let with_log = |path| home.run(&[&NODES[..], &["--log-file", path]].concat());
    assert_eq!(with_log("absent/x.log").exits(2).says("cannot open the log absent/x.log").stdout, "");
    assert_eq!(with_log("/dev/full").exits(0).stderr, "");
}

#[test]
fn a_confined_account_cannot_choose_the_file() {
    let home = Home::new();
    let visit = |asked: &str| {
        let mut command = home.command(&["--confined", "--demo", "--demo-nodes", "3", "--log-file", "admin.log"]);
        command.env("SSH_ORIGINAL_COMMAND", asked);
        finish(command, "")
    };
    visit("nodes --log-file visitor.log").exits(3).says("--log-file is not allowed");
    visit("nodes -v").exits(3).says("--verbose is not allowed");
    visit("nodes").exits(0);
    let mut command = home.command(&["--confined", "--demo", "--demo-nodes", "3"]);
    command.env("SSH_ORIGINAL_COMMAND", "nodes").env("PUPDECK_LOG", "visitor.log");
    finish(command, "").exits(0);
    assert!(!home.path().join("visitor.log").exists());
    assert!(fs::read_to_string(home.path().join("admin.log")).unwrap().contains("query answered"));
}

#[test]
fn values_that_may_be_secret_are_masked_in_a_query() {
    let home = Home::new();
    home.write_settings("[secrets]\nextra_patterns = ['^pin$']");
    for query in [
        r#"inventory { facts.role = "web" and facts.db.password = "73512" }"#,
        r#"inventory { facts.role = "web" and facts.pin = 73512 }"#,
        r#"inventory { facts.role = "web" and facts.db ~ "73512" }"#,
        r#"inventory { facts.role = "web" and facts.dsn = "al:73512@db" }"#,
        r#"facts { name = "role" and value = "web" and facts { name = "api_key" and value in ["73512"] } }"#,
        r#"resources { title = "web" and !(parameters.content = "73512") }"#,
        r#"resources { title in ["web", "login --password 73512"] }"#,
        r#"events { resource_title = "web" or message ~ "73512" }"#,
    ] {
        let log = home.run(&["--demo", "--demo-nodes", "3", "--show-secrets", "-v", "query", query]).stderr;
        let logged = log.lines().find_map(|line| line.split_once("pql=")).unwrap_or_else(|| panic!("{log}")).1;
        assert!(logged.contains("\"web\"") && logged.contains("[masked]") && !logged.contains("73512"), "{logged}");
    }
}

#[test]
fn a_retry_is_logged_without_what_the_server_said() {
    let server = Fake::start([Reply::Whole("500 Server Error", "missing FROM-clause near hunter2".into()), ok("[]")]);
    let log = Home::new().run(&["-v", "--url", &server.url, "query", "nodes {}"]).exits(0).says("retrying").stderr;
    assert!(!log.contains("hunter2"), "{log}");
}

#[test]
fn each_file_of_settings_is_named_with_why_it_was_used_or_skipped() {
    let home = Home::new();
    let server = Fake::start([ok("[]")]);
    let query = || home.run(&["-v", "query", "nodes {}"]);
    query().exits(2).says("config.toml\" why=\"there is no such file\"");
    home.write_settings(&format!("[contexts.\"a\\nb\".puppetdb]\nserver_urls = ['{}']", server.url));
    home.write(".puppetlabs/client-tools/puppetdb.conf", r#"{"puppetdb": "hunter2"}"#);
    let ended = query().exits(0).says("config.toml\" context=\"a\\nb\"").says("config.toml\" keys=\"server_urls\"");
    let log = ended.says("client-tools/puppetdb.conf\" why=\"they cannot be read").stderr;
    assert!(!log.contains("hunter2") && log.lines().all(|line| line.contains(" INFO ")), "{log}");
}
