//! The servers that `tests/run` starts, as `tests/lab/` sets them up.
//!
//! Every node is this machine. The lab's `ssh_config` and `ssh_known_hosts` name the user `deploy`, the key and the
//! bastion, so SSH needs no settings. Other logins, all with [`SSH_KEY`] or [`PASSWORD`]: `pwsudo` (sudo asks for the
//! password), `cshuser` (tcsh), `nosudo`, `ttysudo` (requiretty), `onecommand` (may sudo only `/usr/bin/id`),
//! `noisy` (its start-up file prints) and `nosh` (its shell is nologin).

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use super::home::{Home, finish};

/// The generated fleet. No test writes to it, so its answers hold still.
pub const PUPPETDB: &str = "http://127.0.0.1:8080";
/// [`PUPPETDB`], asking for [`CLIENT_CERT`].
pub const PUPPETDB_TLS: &str = "https://puppetdb.lab.test:8081";
/// [`PUPPETDB`] behind nginx, with no client certificate.
pub const BALANCER: &str = "https://puppetdb.lab.test:443";
/// As [`BALANCER`], asking for [`TOKEN`].
pub const BALANCER_WITH_TOKEN: &str = "https://puppetdb.lab.test:8443";
/// As [`BALANCER`], with a certificate that has no subjectAltName.
pub const BALANCER_CN_ONLY: &str = "https://puppetdb.lab.test:9443";
/// A second PuppetDB with the same fleet, for tests that write. Puppet on the nodes reports to this one.
pub const SCRATCH_PUPPETDB: &str = "http://127.0.0.1:8090";
/// A third PuppetDB, with no nodes. One test has it to itself, and may end it: it starts again.
pub const EMPTY_PUPPETDB: &str = "http://127.0.0.1:8100";
pub const EMPTY_PUPPETDB_PID: &str = "/run/lab/empty/pid";
/// In an extended lab, the fleet with a report every half hour for 13 days. Each query's plan goes to [`POSTGRES_LOG`].
pub const WEIGHTY_PUPPETDB: &str = "http://127.0.0.1:8110";
pub const POSTGRES_LOG: &str = "/run/lab/log/postgres";

pub const CA_CERT: &str = "/run/lab/ssl/ca.pem";
pub const CLIENT_CERT: &str = "/run/lab/ssl/client.pem";
pub const CLIENT_KEY: &str = "/run/lab/ssl/client.key";
pub const TOKEN: &str = "lab-token";

pub const SSH_KEY: &str = "/run/lab/ssh/id_ed25519";
pub const PASSWORD: &str = "lab-password";
/// Keeps sshd's default limits.
pub const BASTION: &str = "bastion.lab.test:2200";
/// Any node, dialled on this port, has no Puppet.
pub const PORT_WITHOUT_PUPPET: u16 = 2201;
/// In an extended lab on Debian 13, `sudo` is sudo-rs on this port. It knows `deploy`, `pwsudo` and `onecommand`.
pub const PORT_WITH_SUDO_RS: u16 = 2202;
/// In an extended lab, the shell and the tools are BusyBox's on this port. It also has sudo and Puppet.
pub const PORT_WITH_BUSYBOX: u16 = 2203;
/// The folder of an extended lab's Puppet Server, which signs the certificates of names in `lab.test` unasked.
pub const PUPPET_SERVER: &str = "/run/lab/puppetserver";
/// A copy of `tests/lab/site.pp` that every login can read.
pub const SITE_PP: &str = "/run/lab/site.pp";

#[derive(Clone, Debug)]
pub struct Node {
    pub address: String,
    pub certname: String,
    pub role: String,
    pub environment: String,
}

#[track_caller]
pub fn require() {
    assert!(Path::new("/run/lab/ready").exists(), "this test needs the lab: use tests/run, or tests/lab/up and exec");
}

#[track_caller]
pub fn require_extended() {
    assert!(Path::new(PUPPET_SERVER).exists(), "this test needs the extended lab: use tests/run --debian 13");
}

/// The generated nodes, of which PuppetDB lists all but the deactivated.
pub fn fleet() -> Vec<Node> {
    require();
    let node = |line: &str| {
        let [address, certname, role, environment] = line.split(' ').collect::<Vec<_>>().try_into().unwrap();
        Node { address: address.into(), certname: certname.into(), role: role.into(), environment: environment.into() }
    };
    fs::read_to_string("/run/lab/fleet.txt").unwrap().lines().map(node).collect()
}

/// The name of a node that PuppetDB does not know, from 1 to 200.
pub fn spare(number: usize) -> String {
    require();
    format!("spare{number:03}.lab.test")
}

/// As [`spare`], from 1 to 1,000, with a name that only the bastion resolves.
pub fn spare_behind_bastion(number: usize) -> String {
    require();
    format!("spare{number:03}.dmz.test")
}

/// Where Puppet keeps a node's state and [`SITE_PP`] writes. Remove it to make the node new again.
pub fn node_folder(certname: &str) -> PathBuf {
    Path::new("/run/lab/nodes").join(certname)
}

/// A home whose settings name `url`, along with `more`. The fleet's reports age while a lab is up, so here only a
/// node with no report at all is unreported.
pub fn home(url: &str, more: &str) -> Home {
    require();
    let home = Home::new();
    home.write_settings(&format!(
        "{more}\n[fleet]\nunreported_after = '87600h'\n[puppetdb]\nserver_urls = ['{url}']\n"
    ));
    home
}

/// PuppetDB's own answer, fetched without pupdeck.
#[track_caller]
pub fn query(url: &str, pql: &str) -> Vec<Value> {
    serde_json::from_value(post(&format!("{url}/pdb/query/v4"), &json!({"query": pql}))).unwrap()
}

/// Sends [`SCRATCH_PUPPETDB`] a command such as `replace_facts`, and waits until it is stored.
#[track_caller]
pub fn submit(command: &str, version: u8, payload: &Value) {
    let mut url = url::Url::parse(&format!("{SCRATCH_PUPPETDB}/pdb/cmd/v1?secondsToWaitForCompletion=120")).unwrap();
    let certname = payload["certname"].as_str().unwrap();
    url.query_pairs_mut().extend_pairs([
        ("command", command),
        ("version", &version.to_string()),
        ("certname", certname),
    ]);
    let reply = post(url.as_str(), payload);
    assert_eq!(reply["processed"], true, "{reply}");
}

/// Gives a node of [`SCRATCH_PUPPETDB`] these facts, as of now.
#[track_caller]
pub fn store_facts(certname: &str, environment: &str, values: &Value) {
    let now = jiff::Timestamp::now();
    let facts = serde_json::json!({
        "certname": certname, "environment": environment, "producer": null, "producer_timestamp": now, "values": values,
    });
    submit("replace_facts", 5, &facts);
}

#[track_caller]
fn post(url: &str, body: &Value) -> Value {
    require();
    let mut curl = Command::new("curl");
    curl.args(["--silent", "--show-error", "--fail-with-body", "--noproxy", "*", "--json", "@-", url]);
    finish(curl, &body.to_string()).exits(0).json()
}
