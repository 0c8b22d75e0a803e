//! Selectors that pick no node.

use super::run;

#[test]
fn every_read_command_repeats_selectors_that_match_no_node() {
    for (line, selectors) in [
        ("failures -r wbe", "role wbe"),
        ("failures -r wbe --format names", "role wbe"),
        ("nodes -e prod", "env prod"),
        ("nodes --fact os.relase.major=11", "facts.os.relase.major"),
        ("classes -r wbe", "role wbe"),
        ("query 'nodes {}' -r wbe", "role wbe"),
        ("query 'nodes[count()] {}' -r wbe", "role wbe"),
        ("query 'nodes[count()] {}' -r wbe --format json", "role wbe"),
        ("inventory show -r wbe", "role wbe"),
    ] {
        run(line).exits(0).says("No active node matches ").says(selectors);
    }
    run("nodes --class a,b").exits(0).says("matches class a,b.\n--class takes one value.");
    run("nodes -r wbe --inactive").exits(0).says("No node matches role wbe.");
    run("terraform check -r wbe").exits(1).says("No active node matches role wbe.");
}

#[test]
fn the_data_stays_an_empty_list() {
    for line in ["nodes", "failures", "classes", "query 'nodes {}'"] {
        let ended = run(&format!("{line} -r wbe --format json")).exits(0).says("No active node matches role wbe.");
        assert_eq!(ended.json(), serde_json::json!([]), "{line}");
    }
}

#[test]
fn an_empty_answer_about_nodes_that_exist_blames_no_selector() {
    assert_eq!(run(r#"failures -q 'certname = "web001.example.com"'"#).exits(0).stderr, "No failures.\n");
    assert_eq!(run(r#"query 'facts { name = "absent" }' -r web"#).exits(0).stderr, "");
    assert_eq!(run("nodes -r web").exits(0).stderr, "");
}
