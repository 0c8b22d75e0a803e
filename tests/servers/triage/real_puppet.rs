//! Causes from the reports of real Puppet runs.

use serde_json::{Value, json};

use crate::support::lab;

/// Three faults, one of them with the node's name in it, and resources that only suffer from them.
const MANIFEST: &str = r#"
    exec { "three": command => "/bin/sh -c \"exit 3\"" }
    -> exec { "dependant": command => "/bin/true" }
    exec { "slow": command => "/bin/sleep 9", timeout => 0.1 }
    file { "/nowhere/${trusted[certname]}.conf": content => "x" }
    ~> exec { "subscriber": command => "/bin/false", refreshonly => true }
"#;

#[test]
fn real_errors_group_across_nodes_without_their_dependants() {
    let home = lab::home(lab::SCRATCH_PUPPETDB, "");
    let nodes = [lab::spare(81), lab::spare(82)];
    let picked = format!("certname in {}", json!(nodes));
    let reports = || lab::query(lab::SCRATCH_PUPPETDB, &format!("reports[hash] {{ {picked} }}")).len();
    let before = reports();
    let apply = format!("sudo puppet apply --detailed-exitcodes -e '{MANIFEST}'");
    home.run(&["command", "run", &apply, "-t", &nodes.join(","), "--yes"]).exits(1);
    let is_stored = |_| {
        std::thread::sleep(std::time::Duration::from_millis(200));
        reports() == before + 2
    };
    assert!((0..300).any(is_stored), "the reports did not arrive");

    let causes = home.run(&["failures", "-q", &picked, "--format", "json"]).exits(0).json();
    let mut found: Vec<Value> =
        causes.as_array().unwrap().iter().map(|cause| json!([cause["resource"], cause["count"]])).collect();
    found.sort_by_key(Value::to_string);
    let file = format!("File[/nowhere/{}.conf]", nodes[0]);
    assert_eq!(found, [json!(["Exec[slow]", 2]), json!(["Exec[three]", 2]), json!([file, 2])], "{causes:#}");
    assert!(causes.to_string().contains("/nowhere/<node>.conf"), "{causes:#}");
}
