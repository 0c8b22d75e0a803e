use std::sync::Once;

use serde_json::{Value, json};

use crate::support::lab;

const NODE: &str = "masking.example.test";
/// Every secret below has one of these in it.
const TELLTALES: [&str; 2] = ["hunter2", "7654321"];

/// Queries whose answers hold a secret, and something harmless that must survive. `HERE` picks the node.
const SHAPES: [(&str, &str); 38] = [
    ("inventory { HERE }", "visible"),
    ("inventory[facts.db_password, facts.plain] { HERE }", "visible"),
    ("inventory[facts.app] { HERE }", "visible"),
    ("inventory[facts.app.api_key, facts.app.name] { HERE }", "visible"),
    ("inventory[facts.secrets.inner, certname] { HERE }", NODE),
    (r#"inventory[facts."db_password" , certname] { HERE }"#, NODE),
    ("inventory[trusted] { HERE }", NODE),
    ("inventory[facts.db_password, count()] { HERE group by facts.db_password }", "count"),
    ("facts { HERE }", "visible"),
    ("facts[value] { HERE }", "visible"),
    ("facts[value, value] { HERE }", "visible"),
    (r#"facts[value] { HERE and name = "db_password" }"#, "value"),
    (r#"facts[value] { HERE and (name = "plain" or name = "db_password") }"#, "visible"),
    ("facts[value, count()] { HERE group by value }", "visible"),
    ("facts[value] { HERE group by name, value }", "visible"),
    (r#"facts[max(value), count()] { HERE and name = "pin_token" }"#, "count"),
    (r#"facts[to_string(value, "9999999")] { HERE and name ~ "^pin" }"#, "to_string"),
    ("fact_contents { HERE }", "visible"),
    (r#"fact_contents[name, value] { HERE and name = "app" }"#, "visible"),
    (r#"fact_contents[value, count()] { HERE and name = "app" group by value }"#, "visible"),
    ("factsets { HERE }", "visible"),
    ("resources { HERE }", "visible"),
    ("resources[parameters.password, parameters.comment] { HERE }", "visible"),
    ("resources[parameters] { HERE }", "pg_dump"),
    ("resources[parameters.value] { HERE }", "visible"),
    ("resources[parameters.value, count()] { HERE group by parameters.value }", "visible"),
    ("resources[title] { HERE }", "pg_dump"),
    (r#"resources[title] { HERE and title = "PGPASSWORD=hunter2 pg_dump" }"#, "pg_dump"),
    ("inventory[facts.proxy] { HERE }", "@proxy"),
    ("inventory[facts.ec2_userdata] { HERE }", "#!/bin/sh"),
    (r#"facts[value] { HERE and name = "ec2_userdata" }"#, "#!/bin/sh"),
    ("catalogs { HERE }", "visible"),
    ("events { HERE }", "visible"),
    ("events[certname, new_value] { HERE }", "visible"),
    ("events[message, count()] { HERE group by message }", "visible"),
    ("events[old_value, new_value] { HERE group by certname, old_value, new_value }", "visible"),
    ("reports { HERE }", "visible"),
    ("reports[logs] { HERE }", "visible"),
];

fn store_node() {
    let now = jiff::Timestamp::now().to_string();
    let submit = |command, version, mut payload: Value| {
        let common =
            json!({"certname": NODE, "environment": "production", "producer": "test", "producer_timestamp": now});
        payload.as_object_mut().unwrap().extend(common.as_object().unwrap().clone());
        lab::submit(command, version, &payload);
    };
    let facts = json!({
        "plain": "visible", "db_password": "hunter2", "pin_token": 7654321, "secrets": {"inner": "hunter2"},
        "app": {"name": "visible", "api_key": "hunter2", "users": [{"PASSWD": ["hunter2"]}]},
        "proxy": "http://ada:hunter2@proxy", "ec2_userdata": "#!/bin/sh\njoin hunter2\n",
        "note": "is ENC[PKCS7,hunter2==]", "trusted": {"certname": NODE, "extensions": {"auth_token": "hunter2"}},
    });
    submit("replace_facts", 5, json!({"values": facts}));

    let parameters = json!({"password": "hunter2", "comment": "visible", "more": {"secret": "hunter2"}});
    let resource = json!({"type": "User", "title": "app", "exported": false, "tags": [], "parameters": parameters});
    let other = |kind, title, parameters| json!({"type": kind, "title": title, "parameters": parameters, "exported": false, "tags": [], "file": null, "line": null});
    let resources = [
        resource,
        other("Exec", "PGPASSWORD=hunter2 pg_dump", json!({"unless": "pg_dump --password hunter2"})),
        other("Ini_setting", "a", json!({"setting": "password", "value": "hunter2 a"})),
        other("Ini_setting", "b", json!({"setting": "user", "value": "visible"})),
        other("Nova_config", "database/password", json!({"value": "hunter2 b"})),
    ];
    let catalog = json!({"version": "1", "transaction_uuid": null, "catalog_uuid": null, "code_id": null,
        "resources": resources, "edges": []});
    submit("replace_catalog", 9, catalog);

    let changes = [("password", "hunter2"), ("comment", "visible")];
    let events = changes.map(|(property, value)| {
        json!({"status": "success", "timestamp": now, "property": property, "name": null, "corrective_change": null,
            "old_value": format!("old {value}"), "new_value": value, "message": format!("changed to '{value}'")})
    });
    let logs = changes.into_iter().chain([("shell", "ENC[PKCS7,hunter2]")]).map(|(property, value)| {
        json!({"level": "notice", "time": now, "tags": [], "file": null, "line": null,
            "source": format!("/Stage[main]/Main/User[app]/{property}"), "message": format!("changed to '{value}'")})
    });
    let resource = json!({"resource_type": "User", "resource_title": "app", "timestamp": now, "skipped": false,
        "file": null, "line": null, "containment_path": [], "corrective_change": null, "events": events});
    let report = json!({"puppet_version": "8.0.0", "report_format": 12, "configuration_version": "1",
        "start_time": now, "end_time": now, "status": "changed", "noop": false, "noop_pending": false,
        "transaction_uuid": null, "catalog_uuid": null, "code_id": null, "cached_catalog_status": "not_used",
        "corrective_change": null, "metrics": [], "logs": logs.collect::<Vec<_>>(), "resources": [resource]});
    submit("store_report", 8, report);
}

fn ask(settings: &str, shape: &str, flags: &[&str]) -> Value {
    static STORED: Once = Once::new();
    STORED.call_once(store_node);
    let pql = shape.replace("HERE", &format!("certname = \"{NODE}\""));
    let ended = lab::home(lab::SCRATCH_PUPPETDB, settings).run(&[&["query", &pql, "--format", "json"], flags].concat());
    ended.exits(0).json()
}

fn leaks(answer: &Value) -> bool {
    TELLTALES.iter().any(|telltale| answer.to_string().contains(telltale))
}

#[test]
fn no_shape_of_query_shows_a_secret_or_changes_its_columns() {
    let keys = |answer: &Value| -> Vec<Vec<String>> {
        answer.as_array().unwrap().iter().map(|row| row.as_object().unwrap().keys().cloned().collect()).collect()
    };
    for (shape, harmless) in SHAPES {
        let shown = ask("", shape, &["--show-secrets"]);
        let masked = ask("", shape, &[]);
        assert!(leaks(&shown), "{shape} proves nothing: {shown}");
        assert!(!leaks(&masked) && masked.to_string().contains(harmless), "{shape}: {masked}");
        assert_eq!(keys(&masked), keys(&shown), "{shape}");
    }
}

#[test]
fn the_patterns_are_a_setting() {
    let answer = ask("[secrets]\npatterns = ['^plain$']", "inventory[facts.plain, facts.db_password] { HERE }", &[]);
    assert_eq!(answer, json!([{"facts.plain": "[masked]", "facts.db_password": "hunter2"}]));
}

#[test]
fn a_resource_is_found_by_its_masked_title() {
    let title = "PGPASSWORD=[masked] pg_dump";
    assert_eq!(ask("", &format!("resources[title] {{ HERE and title = {title:?} }}"), &[]), json!([{"title": title}]));
}
