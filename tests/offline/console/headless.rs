use serde_json::{Value, json};

use super::{awkward, demo};
use crate::support::home::{Home, finish};

fn named<'a>(nodes: &'a Value, name: &str) -> &'a Value {
    nodes.as_array().unwrap().iter().find(|node| node["certname"].as_str().unwrap().starts_with(name)).unwrap()
}

#[test]
fn nodes_have_a_status_and_flags() {
    let nodes = finish(demo(&Home::new(), &["nodes", "--details", "--format", "json"]), "").exits(0).json();
    let standing = |name| json!([named(&nodes, name)["status"], named(&nodes, name)["flags"]]);
    assert_eq!(standing("web001"), json!(["unchanged", []]));
    assert_eq!(standing("queue002"), json!(["failed", ["noop-failed"]]));
    assert_eq!(standing("app006")[1], json!(["errors"]));
    assert_eq!(standing("app009"), json!(["unreported", ["never"]]));
    assert!(named(&nodes, "db003")["events"]["failed"].as_u64() > Some(0));
}

#[test]
fn inactive_nodes_are_listed_on_request() {
    let home = Home::new();
    let names =
        |args: &[&str]| finish(demo(&home, &[&["nodes", "--format", "names"], args].concat()), "").exits(0).stdout;
    assert!(!names(&[]).contains("queue003") && names(&["--inactive"]).contains("queue003.example.com\n"));
}

#[test]
fn fact_columns_keep_their_types_and_stay_text_in_csv() {
    let home = Home::new();
    let columns = "eight,switched_off,no_value,twenty_digits,\"dotted.key\",slashed/key,spreadsheet,root_password";
    let run = |format| finish(awkward(&home, &["nodes", "--columns", columns, "--format", format]), "").exits(0);
    let nodes = run("json").json();
    let facts = &named(&nodes, "app001")["facts"];
    assert_eq!(
        [&facts["eight"], &facts["switched_off"], &facts["no_value"]],
        [&json!("8"), &json!(false), &Value::Null]
    );
    assert_eq!((facts["twenty_digits"].to_string().len(), &facts["root_password"]), (20, &json!("[masked]")));
    assert!(facts["\"dotted.key\""].is_string() && facts["slashed/key"].is_object(), "{facts}");
    assert_eq!(named(&nodes, "db001")["facts"]["eight"], json!(8));
    assert!(run("csv").stdout.contains("'="));
}

#[test]
fn a_column_set_can_be_named() {
    let home = Home::new();
    home.write_settings("[console.columns]\nplace = [\"datacenter\", \"os.name\"]\n");
    let csv = finish(demo(&home, &["nodes", "--columns", "place", "--format", "csv"]), "").exits(0).stdout;
    assert!(csv.starts_with("certname,status,flags,environment,reported,datacenter,os.name\n"), "{csv}");
}

#[test]
fn the_console_says_that_it_needs_a_terminal() {
    finish(demo(&Home::new(), &[]), "").exits(2).says("needs a terminal");
}
