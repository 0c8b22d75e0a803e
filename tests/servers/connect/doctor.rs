use serde_json::Value;

use crate::support::home::{Ended, Home};
use crate::support::lab::{self, CA_CERT, CLIENT_CERT, CLIENT_KEY};

fn doctor(home: &Home, args: &[&str]) -> Ended {
    lab::require();
    home.run(&[&["doctor", "--format", "json"], args].concat())
}

/// The status, detail and cure of each check of that name.
fn checks(ended: &Ended, name: &str) -> Vec<String> {
    let line =
        |check: &Value| ["status", "detail", "cure"].map(|key| check[key].as_str().unwrap_or_default()).join(" ");
    ended.json().as_array().unwrap().iter().filter(|check| check["check"] == name).map(line).collect()
}

#[test]
fn a_sound_set_up_passes_from_settings_to_sudo() {
    let home = Home::new();
    let section =
        format!("{{server_urls: '{}', cacert: {CA_CERT}, cert: {CLIENT_CERT}, key: {CLIENT_KEY}}}", lab::PUPPETDB_TLS);
    home.write("bolt-project.yaml", format!("puppetdb: {section}"));
    let ended = doctor(&home, &[&lab::spare(190)]).exits(0);
    assert!(
        checks(&ended, "search").iter().any(|check| check.starts_with("ok") && check.contains("bolt-project.yaml"))
    );
    for (name, expected) in [("tls", CLIENT_CERT), ("query", "active nodes"), ("clock", "within"), ("sudo", "root")] {
        let check = checks(&ended, name).remove(0);
        assert!(check.starts_with("ok") && check.contains(expected), "{check}");
    }
}

#[test]
fn a_dead_spare_server_and_a_login_without_sudo_are_found() {
    let flags = ["--url", lab::PUPPETDB, "--url", lab::BALANCER, "-u", "nosudo", &lab::spare(190)];
    let ended = doctor(&Home::new(), &flags).exits(1);
    let servers = checks(&ended, "server");
    assert!(servers[0].starts_with("ok") && servers[1].contains("--cacert"), "{servers:?}");
    assert!(checks(&ended, "ssh")[0].starts_with("ok") && checks(&ended, "sudo")[0].starts_with("failed"), "{ended:?}");
}

#[tokio::test]
async fn metrics_come_with_a_client_certificate_and_are_explained_without() {
    use pupdeck::config::puppetdb::PuppetDbConnection;
    use pupdeck::source::{Source, puppetdb::PuppetDb};
    lab::require();
    let health = async |url: &str| {
        let cacert = Some(CA_CERT.into());
        let cert = Some(CLIENT_CERT.into());
        let key = Some(CLIENT_KEY.into());
        let urls = vec![url.parse().unwrap()];
        let patience = std::time::Duration::from_secs(90);
        let connection = PuppetDbConnection { urls, cacert, cert, key, ..PuppetDbConnection::default() };
        let connection = PuppetDbConnection { connect_timeout: patience, stall_timeout: patience, ..connection };
        PuppetDb::new(&connection).unwrap().health().await.unwrap()
    };
    let allowed = health(lab::PUPPETDB_TLS).await;
    let open = health(lab::PUPPETDB).await;
    assert!(allowed.metrics.len() > 8 && allowed.notes.is_empty(), "{allowed:?}");
    assert!(open.queue_depth.is_some() && open.notes[0].contains("client certificate"), "{open:?}");
}
