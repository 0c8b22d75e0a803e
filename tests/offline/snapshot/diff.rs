use serde_json::{Value, json};

use super::archive::{Entries, export, pack};
use super::on_test_fleet;
use crate::support::home::Home;

fn entry<'a>(entries: &'a mut Entries, name: &str) -> &'a mut Value {
    &mut entries.iter_mut().find(|(path, _)| path.contains(name)).unwrap().1
}

/// `web001` goes, `web002` comes and `db001` changes.
fn two_exports() -> Home {
    let home = Home::new();
    let mut after = export(4);
    after.retain(|(name, _)| !name.contains("web001"));
    let facts = &mut entry(&mut after, "facts/db001")["values"];
    facts["eight"] = json!("8");
    facts["mountpoints"]["/var"]["device"] = json!("/dev/vdb1");
    facts["rack"] = Value::Null;
    facts.as_object_mut().unwrap().remove("team");
    facts["mountpoints"]["/var"]["available_bytes"] = json!(1);
    facts["system_uptime"]["days"] = json!(0);
    facts["monitoring_api_token"] = json!("rotated");
    entry(&mut after, "catalogs/db001")["resources"][1]["title"] = json!("Role::Replica");
    entry(&mut after, "reports/db001.lab.test-0")["status"] = json!("failed");
    home.write("a.tgz", pack(&export(3)));
    home.write("b.tgz", pack(&after));
    home
}

fn changes(home: &Home, more: &[&str]) -> Vec<String> {
    let ended = home.run(&[&["snapshot", "diff", "--format", "json"], more].concat()).exits(0);
    let line = |row: &Value| {
        let [certname, change, name] = ["certname", "change", "name"].map(|key| row[key].as_str().unwrap_or("-"));
        format!("{certname:.6} {change} {name} {} {}", row["before"], row["after"])
    };
    ended.json().as_array().unwrap().iter().map(line).collect()
}

#[test]
fn nodes_statuses_classes_and_facts_are_compared() {
    assert_eq!(
        changes(&two_exports(), &["a.tgz", "b.tgz"]),
        [
            r#"db001. status_changed - "unchanged" "failed""#,
            "db001. class_added Role::Replica null null",
            "db001. class_removed Role::Db null null",
            "db001. fact_added rack null null",
            r#"db001. fact_removed team "platform" null"#,
            r#"db001. fact_changed eight 8 "8""#,
            r#"db001. fact_changed mountpoints./var.device "/dev/vda2" "/dev/vdb1""#,
            r#"web001 node_removed - "unchanged" null"#,
            r#"web002 node_added - null "unchanged""#,
        ]
    );
}

#[test]
fn options_widen_and_narrow_the_comparison() {
    let home = two_exports();
    let mentions = |more: &[&str], word| changes(&home, &[&["a.tgz", "b.tgz"], more].concat()).concat().contains(word);
    assert!(mentions(&["--volatile"], "system_uptime.days") && mentions(&["--volatile"], "available_bytes"));
    assert!(mentions(&["--show-secrets"], "rotated"));
    assert!(!mentions(&["--ignore", "*.device"], "vdb1"));
    assert!(mentions(&["-r", "web"], "web002") && !mentions(&["-r", "web"], "db001"));
    home.run(&["snapshot", "diff", "a.tgz", "b.tgz", "--ignore", "["]).exits(2).says("a fact to ignore");
}

#[test]
fn masking_one_side_is_not_a_change() {
    let home = Home::new();
    on_test_fleet(&home, 3, &["snapshot", "save", "masked.db"]).exits(0);
    on_test_fleet(&home, 3, &["snapshot", "save", "open.db", "--show-secrets"]).exits(0);
    let ended =
        home.run(&["snapshot", "diff", "masked.db", "open.db", "--show-secrets"]).exits(0).says("Nothing changed");
    assert_eq!(ended.stdout, "");
}

#[test]
fn unlike_scopes_get_a_warning() {
    let home = Home::new();
    on_test_fleet(&home, 3, &["snapshot", "save", "all.db"]).exits(0);
    on_test_fleet(&home, 3, &["snapshot", "save", "db.db", "-r", "db"]).exits(0);
    home.run(&["--snapshot", "all.db", "snapshot", "save", "copy.db", "-r", "db"]).exits(0);
    let diff = |before| home.run(&["snapshot", "diff", before, "db.db"]).exits(0);
    diff("all.db").says("snapshot all.db holds all nodes, but snapshot db.db holds role db");
    let alike = diff("copy.db");
    assert!(!alike.stderr.contains("warning"), "{alike:?}");
}
