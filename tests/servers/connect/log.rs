//! The log of queries to a real PuppetDB and of logins to a real sshd.

use std::fs;

use crate::support::home::Home;
use crate::support::lab;
use crate::support::terminal::{ENTER, Terminal};

const RUN: [&str; 7] = ["command", "run", "--yes", "--connect-timeout", "60", "--log-file", "log"];

fn log_of(home: &Home) -> String {
    fs::read_to_string(home.path().join("log")).unwrap()
}

/// Fails unless the log has, in this order, a line with all the words of each event.
#[track_caller]
fn assert_events(log: &str, events: &[&[&str]]) {
    let mut lines = log.lines();
    for words in events {
        assert!(lines.any(|line| words.iter().all(|word| line.contains(word))), "no {words:?} in order in:\n{log}");
    }
}

#[test]
fn a_query_is_logged_with_its_failover_server_and_rows_and_no_credential() {
    let home = Home::new();
    home.write("token", lab::TOKEN);
    let query = r#"nodes[certname] { certname ~ "^db" }"#;
    let rows = format!("rows={} ", lab::query(lab::PUPPETDB, query).len());
    // Without a client certificate, the first server ends the handshake.
    let first = lab::PUPPETDB_TLS.replace("://", "://al:hunter2@");
    let servers = ["--url", &first, "--url", lab::BALANCER_WITH_TOKEN, "--cacert", lab::CA_CERT, "--token", "token"];
    home.run(&[&servers[..], &["query", query, "--log-file", "log"]].concat()).exits(0);
    let log = log_of(&home);
    assert_events(
        &log,
        &[
            &["settings used", "the command line", "server_urls, cacert, token"],
            &["request failed", lab::PUPPETDB_TLS, "why="],
            &["failing over", lab::PUPPETDB_TLS, lab::BALANCER_WITH_TOKEN],
            &["query answered", lab::BALANCER_WITH_TOKEN, " ms=", &rows, query],
        ],
    );
    assert!(!log.contains("hunter2") && !log.contains(lab::TOKEN), "{log}");
}

#[test]
fn a_login_through_a_jump_host_is_logged_without_values_or_output() {
    let home = Home::new();
    let node = lab::spare_behind_bastion(901);
    let command = ["echo out$((6 * 7))put $WORD", "--env-var", "WORD=hunter2", "-t", &node];
    assert!(home.run(&[&RUN[..], &command].concat()).exits(0).stdout.contains("out42put hunter2"));
    let log = log_of(&home);
    assert_events(
        &log,
        &[
            &["ssh -G answered", &node, " ms="],
            &[&node, "dialling through a jump host", "bastion.lab.test port 2200"],
            &["bastion.lab.test", "host key checked", "SHA256:", "verdict=Trusted"],
            &["bastion.lab.test", "logged in"],
            &["host key checked", &format!("name=\"{node}"), "verdict=Trusted"],
            &[&node, "key offered", "SHA256:", lab::SSH_KEY, "reply=\"accepted\""],
            &[&node, "user=\"deploy\"", "logged in", " ms="],
        ],
    );
    assert!(!log.contains("hunter2") && !log.contains("out42put"), "{log}");
}

#[test]
fn a_new_host_key_and_passwords_are_logged_without_the_passwords() {
    let home = Home::new();
    let known = home.path().join("known");
    home.write(
        "config",
        format!("UserKnownHostsFile {known:?}\nGlobalKnownHostsFile /dev/null\nPubkeyAuthentication no"),
    );
    let log_in = |password: &str| {
        let login = format!("{{user: pwsudo, password: {password}, run-as: root}}");
        home.write("hosts.yaml", format!("config: {{ssh: {login}}}"));
        let flags = ["true", "-i", "hosts.yaml", "--ssh-config", "config", "--accept-new-host-keys", "-t"];
        home.run(&[&RUN[..], &flags, &[&lab::spare(191)]].concat())
    };
    log_in(lab::PASSWORD).exits(0);
    log_in("hunter2").exits(1);
    let log = log_of(&home);
    assert_events(
        &log,
        &[
            &["host key checked", "verdict=Unknown"],
            &["host key accepted"],
            &["login tried", "reply=\"accepted\""],
            &["login tried", "reply=\"refused\""],
            &["not logged in", "AUTH_ERROR", "the password was refused"],
        ],
    );
    assert!(!log.contains(lab::PASSWORD) && !log.contains("hunter2"), "{log}");
}

#[test]
fn the_console_logs_to_its_file_and_not_to_the_screen() {
    let home = lab::home(lab::PUPPETDB, "");
    let mut terminal = Terminal::start(&home.command(&["--log-file", "log"]), 80, 24);
    terminal.sees("every active node").send("5environments {}").send(ENTER).sees(" rows in ");
    assert_events(&log_of(&home), &[&["query answered", "pql=environments {}"]]);
    assert!(!String::from_utf8_lossy(&terminal.raw()).contains("query answered"));
}
