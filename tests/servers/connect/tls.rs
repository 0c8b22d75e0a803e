use std::process::Command;

use serde_json::Value;

use crate::support::home::{Ended, Home, finish};
use crate::support::jobs::until;
use crate::support::lab::{self, CA_CERT, CLIENT_CERT, CLIENT_KEY};

const PQL: &str = "nodes[certname, report_timestamp] { order by certname }";

fn ask(home: &Home, flags: &[&str]) -> Ended {
    lab::require();
    home.run(&[&["query", PQL, "--format", "json"], flags].concat())
}

#[track_caller]
fn assert_whole_fleet(ended: Ended) {
    assert_eq!(ended.exits(0).json(), Value::from(lab::query(lab::PUPPETDB, PQL)));
}

#[test]
fn every_way_in_gives_the_same_rows() {
    let home = Home::new();
    home.write("token", format!("{}\n", lab::TOKEN));
    for flags in [
        &["--url", lab::PUPPETDB][..],
        &["--url", lab::PUPPETDB_TLS, "--cacert", CA_CERT, "--cert", CLIENT_CERT, "--key", CLIENT_KEY],
        &["--url", lab::BALANCER, "--cacert", CA_CERT],
        &["--url", lab::BALANCER_WITH_TOKEN, "--cacert", CA_CERT, "--token", "token"],
        &["--url", lab::BALANCER_CN_ONLY, "--cacert", CA_CERT],
        &["--url", lab::PUPPETDB_TLS, "--url", lab::BALANCER_WITH_TOKEN, "--url", lab::BALANCER, "--cacert", CA_CERT],
    ] {
        assert_whole_fleet(ask(&home, flags));
    }
}

#[test]
fn the_systems_authorities_count_unless_one_is_named() {
    let home = Home::new();
    let with_system_root = |flags: &[&str]| {
        let mut command = home.command(&["query", PQL, "--format", "json", "--url", lab::BALANCER]);
        command.args(flags).env("SSL_CERT_FILE", CA_CERT);
        finish(command, "")
    };
    assert_whole_fleet(with_system_root(&[]));
    with_system_root(&["--cacert", CLIENT_CERT]).exits(1).says("not trusted");
}

#[test]
fn client_settings_and_the_default_token_need_no_flags() {
    let home = Home::new();
    let section = serde_json::json!({"puppetdb": {"server_urls": [lab::BALANCER_WITH_TOKEN], "cacert": CA_CERT}});
    home.write(".puppetlabs/client-tools/puppetdb.conf", section.to_string());
    ask(&home, &[]).exits(1).says("403").says("--token");
    home.write(".puppetlabs/token", lab::TOKEN);
    assert_whole_fleet(ask(&home, &[]));
}

#[test]
fn each_mistake_has_its_own_cure() {
    for (flags, code, expected) in [
        (&["--url", lab::BALANCER][..], 1, "--cacert"),
        (&["--url", lab::BALANCER_CN_ONLY], 1, "--cacert"),
        (&["--url", "https://127.0.0.1:443", "--cacert", CA_CERT], 1, "another name"),
        (&["--url", "https://localhost:9443", "--cacert", CA_CERT], 1, "puppetdb.lab.test"),
        (&["--url", lab::PUPPETDB_TLS, "--cacert", CA_CERT], 1, "--cert"),
        (&["--url", "https://127.0.0.1:8080"], 1, "http://"),
        (&["--url", "http://127.0.0.1:8081"], 1, "https"),
        (&["--url", lab::PUPPETDB_TLS, "--cert", CA_CERT, "--key", CLIENT_KEY], 2, "belong together"),
        (&["--url", lab::PUPPETDB_TLS, "--cert", CLIENT_CERT], 2, "--key"),
        (&["--url", lab::PUPPETDB_TLS, "--cacert", CLIENT_KEY], 2, "holds no certificate"),
    ] {
        ask(&Home::new(), flags).exits(code).says(expected);
    }
}

#[test]
fn selectors_narrow_a_query_before_it_counts() {
    let expected = lab::fleet().iter().filter(|node| node.role == "db").count();
    let ended = lab::home(lab::PUPPETDB, "").run(&["-r", "db", "query", "inventory[count()] {}", "--format", "json"]);
    assert_eq!(ended.exits(0).json()[0]["count"], expected);
}

#[test]
fn a_self_signed_certificate_is_trusted_when_it_is_given_as_the_authority() {
    lab::require();
    let home = Home::new();
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let site = format!(
        "daemon off; master_process off; pid pid; events {{}} http {{ access_log off; server {{ listen 127.0.0.1:{port} ssl; \
            ssl_certificate own.pem; ssl_certificate_key own.key; location / {{ proxy_pass {}; }} }} }}",
        lab::PUPPETDB
    );
    home.write("nginx.conf", site);
    let mut openssl = Command::new("sh");
    let script = "for name in own other; do openssl req -x509 -newkey ed25519 -nodes -subj /CN=localhost \
        -addext subjectAltName=DNS:localhost -keyout $name.key -out $name.pem; done";
    openssl.args(["-ec", script]).current_dir(home.path());
    finish(openssl, "").exits(0);
    let mut nginx = Command::new("/usr/sbin/nginx");
    let mut nginx = nginx.args(["-e", "stderr", "-c", "nginx.conf", "-p"]).arg(home.path()).spawn().unwrap();
    until("nginx", || std::net::TcpStream::connect(("127.0.0.1", port)).is_ok());
    let ask_at = |host, authority| ask(&home, &["--url", &format!("https://{host}:{port}"), "--cacert", authority]);
    let [own, other, misnamed] = [("localhost", "own.pem"), ("localhost", "other.pem"), ("127.0.0.1", "own.pem")]
        .map(|(host, authority)| ask_at(host, authority));
    nginx.kill().and_then(|()| nginx.wait()).unwrap();
    assert_whole_fleet(own);
    other.exits(1).says("not trusted");
    misnamed.exits(1).says("127.0.0.1");
}

#[test]
fn a_match_that_fits_no_fact_is_explained() {
    let pql = r#"inventory[certname] { facts.match("nothing.*").a = "b" }"#;
    lab::home(lab::PUPPETDB, "").run(&["query", pql]).exits(2).says("knows no fact whose path fits");
}
