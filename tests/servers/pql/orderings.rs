#[path = "../../offline/pql/ordering_cases.rs"]
mod cases;

use crate::support::lab;

#[test]
fn puppetdb_refuses_a_type_that_no_node_has() {
    let home = lab::home(lab::PUPPETDB, "");
    cases::check(|args| home.run(args));
    let run = home.run(&["command", "run", "true", "--dry-run", "-q", cases::TOO_LARGE]);
    assert_eq!(run.exits(2).says("as a number").stdout, "");
}
