//! Tables as `--targets`, with an inventory whose groups are named as roles and environments are.

use crate::support::home::{Ended, Home, finish};

const INVENTORY: &str = "groups:
  - {name: web, targets: [web1.test, web2.test, {name: web3, uri: 192.0.2.3}]}
  - {name: production, targets: [db1.test, db2.test]}";

fn home() -> Home {
    let home = Home::new();
    home.write("hosts.yaml", INVENTORY);
    home
}

/// Runs a command line that is quoted as in a shell.
fn typed(home: &Home, line: &str) -> Ended {
    let words = shlex::split(line).unwrap();
    home.run(&words.iter().map(String::as_str).collect::<Vec<_>>())
}

fn targets(home: &Home, list: &str, input: &str) -> Ended {
    finish(home.command(&["inventory", "show", "-i", "hosts.yaml", "--format", "names", "-t", list]), input)
}

#[test]
fn a_csv_of_one_host_is_one_target() {
    let home = home();
    home.write("one.csv", "\u{feff}hostname,role,environment\r\nweb1.test,web,production\r\n");
    assert_eq!(targets(&home, "@one.csv", "").exits(0).stdout, "web1.test\n");
    assert_eq!(targets(&home, "-", "production\nweb3\n").exits(0).stdout, "db1.test\ndb2.test\nweb3\n");
    targets(&home, "-", "web1.test,web\ndb1.test,production").exits(2).says("standard input: this looks like a table");
}

#[test]
fn each_listing_of_hosts_gives_them_in_every_format() {
    let home = home();
    let scope = r#"-q 'certname ~ "^db00[12]"' --demo --demo-nodes 40"#;
    let demo_hosts = "db001.example.com\ndb002.example.com\n";
    for (listing, expected) in [
        (format!("nodes --details --columns os.name,networking.hostname {scope}"), demo_hosts),
        (format!("query 'inventory[facts.role, certname] {{}}' {scope}"), demo_hosts),
        (format!("query 'inventory[facts.networking.fqdn] {{}}' {scope}"), demo_hosts),
        (format!("query 'facts {{}}' {scope}"), demo_hosts),
        (format!("command run true --dry-run --canary 1 {scope}"), demo_hosts),
        ("inventory show -i hosts.yaml -t web".into(), "web1.test\nweb2.test\nweb3\n"),
    ] {
        for format in ["table", "csv", "json"] {
            let listed = typed(&home, &format!("{listing} --format {format}")).exits(0).stdout;
            let mut hosts: Vec<String> = targets(&home, "-", &listed).exits(0).stdout.lines().map(Into::into).collect();
            hosts.sort();
            assert_eq!(hosts, Vec::from_iter(expected.lines()), "{listed}");
        }
    }
}

#[test]
fn a_listing_of_anything_else_is_refused_in_every_format() {
    let home = home();
    for listing in [
        "query 'environments {}'",
        "query 'inventory[facts.role] {}'",
        "query 'nodes[facts_environment] {}'",
        "query 'nodes[count()] {}'",
        "query 'facts[name] {}'",
        "failures",
    ] {
        for format in ["table", "csv", "json"] {
            let listed = typed(&home, &format!("{listing} --demo --demo-nodes 40 --format {format}")).exits(0).stdout;
            assert_eq!(targets(&home, "-", &listed).exits(2).says("standard input: ").stdout, "", "{listed}");
        }
    }
}

#[test]
fn past_runs_give_hosts_only_where_a_row_is_one_host() {
    let home = home();
    // Nothing listens at a port that is bound and no more.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let target = socket.local_addr().unwrap().to_string();
    home.run(&["command", "run", "echo  web", "-t", &target, "--yes", "--ssh-config", "/dev/null"]).exits(1);
    let listed = |listing: &str, format: &str| typed(&home, &format!("runs {listing} --format {format}")).stdout;
    for format in ["table", "csv", "json"] {
        assert_eq!(targets(&home, "-", &listed("list --by-node", format)).exits(0).stdout.trim(), target);
        targets(&home, "-", &listed("list", format)).exits(2).says("no column of it is sure");
    }
    for format in ["csv", "json"] {
        assert_eq!(targets(&home, "-", &listed("show 1", format)).exits(0).stdout.trim(), target);
    }
    targets(&home, "-", &listed("show 1", "table")).exits(2).says("standard input: ");
}

#[test]
fn a_flag_after_a_certname_is_no_part_of_the_host() {
    let home = home();
    let table = typed(&home, "reports --demo --limit 400").exits(0).stdout;
    let flagged = table.lines().find(|line| line.contains("⚑ cached")).unwrap();
    let certname = flagged.split(' ').find(|word| word.ends_with(".example.com")).unwrap();
    let hosts = targets(&home, "-", &table).exits(0).stdout;
    assert!(hosts.lines().any(|host| host == certname) && hosts.lines().all(|host| host.ends_with(".example.com")));
}
