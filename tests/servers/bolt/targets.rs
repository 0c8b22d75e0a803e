use serde_json::json;

use super::{only_value, project, run};
use crate::support::home::Home;
use crate::support::lab;

#[test]
fn an_older_bolt_file_is_all_that_a_query_needs() {
    lab::require();
    let home = Home::new();
    let puppetdb = json!({"server_urls": lab::PUPPETDB_TLS, "cacert": lab::CA_CERT, "cert": lab::CLIENT_CERT, "key": lab::CLIENT_KEY});
    home.write("bolt.yaml", json!({"puppetdb": puppetdb, "ssh": {"user": "nosudo"}}).to_string());
    let query = "inventory[certname] { facts.role = 'db' and environment = 'staging' }";
    let result = run(&home, &format!("command run 'id -un' --query \"{query}\"")).exits(0).json();
    assert_eq!(result["target_count"], lab::query(lab::PUPPETDB, query).len());
    assert_eq!(result["items"][0]["value"]["stdout"], "nosudo\n");
}

#[test]
fn rerun_takes_the_nodes_that_failed() {
    let home = project("");
    let good = lab::spare(8);
    let bad = lab::spare(9);
    run(&home, &format!("command run 'whichnode | grep {good}' -t {good},ssh://nosudo@{bad}")).exits(1);
    let again = only_value(&run(&home, "command run 'id -un; whichnode' --rerun failure").exits(0));
    assert_eq!(again["stdout"], format!("nosudo\n{bad}\n"));
    run(&home, "command run true --rerun failure").exits(1).says("nothing matched");
}

#[test]
fn an_environment_that_a_fact_contradicts_is_refused() {
    lab::store_facts(&lab::spare(10), "production", &json!({"role": "masterless", "envname": "staging"}));
    let line = "command run true -r masterless -e";
    run(&project(""), &format!("{line} production")).exits(3).says("spare010.lab.test has envname = \"staging\"");
    let home = Home::new();
    let url = lab::SCRATCH_PUPPETDB;
    home.write_settings(&format!("[fleet]\nenvironment_fact = 'envname'\n[puppetdb]\nserver_urls = ['{url}']"));
    run(&home, &format!("{line} staging")).exits(0);
}

#[test]
fn a_certname_is_only_ever_a_host() {
    let home = project("");
    home.write("inventory.yaml", format!("groups: [{{name: grouped, targets: [{}]}}]", lab::spare(8)));
    let certnames = ["grouped".into(), format!("nosudo@{}", lab::spare(8)), "spare*".into()];
    for certname in certnames.iter() {
        lab::store_facts(certname, "production", &json!({"role": "odd_names"}));
    }
    let result = run(&home, "command run true -r odd_names").exits(1).json();
    let items = result["items"].as_array().unwrap();
    assert_eq!(items.len(), 3);
    assert!(
        items.iter().all(|item| item["outcome"] == "unreachable" && certnames.iter().any(|it| item["target"] == *it)),
        "{result}"
    );
}
