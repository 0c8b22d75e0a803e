//! Scopes that order a fact, which a PuppetDB and a snapshot of the test fleet must judge alike.

use crate::support::home::Ended;

pub const TOO_LARGE: &str = r#"facts.memory.system.total_bytes > "400GB""#;

/// Each with a part of its refusal.
const REFUSED: [(&str, &str); 21] = [
    (TOO_LARGE, "compares with a string, but nodes have that fact as a number"),
    (TOO_LARGE, "Write facts.memory.system.total_bytes > 400000000000, which is 400GB in bytes."),
    (r#"facts.system_uptime.hours <= "30d""#, "Write facts.system_uptime.hours <= 720,"),
    (r#"facts.patch_wave >= "2""#, "Write facts.patch_wave >= 2, without quotes."),
    (r#"facts.role = "web" and !(certname = "a" or facts.patch_wave < "soon")"#, "Write a plain number"),
    ("facts.os.release.major < 9", r#"Write facts.os.release.major < "9", which compares text"#),
    ("trusted.certname < 9", "as a string"),
    ("facts.processors.models[0] < 9", "as a string"),
    ("facts.is_virtual > 0", "as a boolean"),
    ("facts.memory > 0", "as a map or list"),
    ("facts.no_value < 1", "as null or empty"),
    (r#"inventory[certname] { facts.patch_wave > "1" order by certname limit 3 }"#, "as a number"),
    (r#"resources[certname] { certname in inventory[certname] { facts.patch_wave > "1" } }"#, "as a number"),
    (r#"nodes { inventory { facts.patch_wave > "1" } }"#, "as a number"),
    (r#"facts.mountpoints.match(".*").size_bytes > "1GB""#, "> 1000000000"),
    (r#"facts.processors.match("model.*").match("0") > 1"#, "as a string"),
    (r#"facts.match("processors").models[0] > 1"#, "as a string"),
    (r#"facts { name in ["patch_wave", "role"] and !(value > 1) }"#, "facts.role > 1 compares with a number"),
    (r#"facts { name ~ "^rol" and value > 1 }"#, "as a string"),
    (r#"fact_contents { path = ["os", "release", "major"] and value > 8 }"#, "facts.os.release.major > 8 compares"),
    (r#"fact_contents { path ~> ["os", "rel.*", "major"] and value > 8 }"#, "as a string"),
];

/// Each with whether it picks any node.
const ACCEPTED: [(&str, bool); 9] = [
    ("facts.memory.system.total_bytes > 400000000000", false),
    ("facts.memory.system.total_bytes > 1.5", true),
    (r#"facts.os.release.major >= "1""#, true),
    (r#"facts.mountpoints.match(".*").size_bytes > 1"#, true),
    (r#"facts { name = "patch_wave" and value >= 0 }"#, true),
    (r#"facts { name = "role" or value > 1 }"#, true),
    // One node has it as a string, and another as a number.
    (r#"facts.eight > "7" and facts.eight > 7"#, true),
    ("facts.no_such_fact > 1", false),
    (r#"facts.patch_wave = "1""#, false),
];

/// `run` runs pupdeck on the test fleet.
pub fn check(run: impl Fn(&[&str]) -> Ended) {
    let nodes = |scope| run(&["nodes", "--format", "names", "-q", scope]);
    for (scope, refusal) in REFUSED {
        assert_eq!(nodes(scope).says(refusal).exits(2).stdout, "", "{scope}");
    }
    for (scope, picks_a_node) in ACCEPTED {
        assert_eq!(!nodes(scope).exits(0).stdout.is_empty(), picks_a_node, "{scope}");
    }
    let count = |filter: &str| run(&["query", &format!("inventory[count()] {{ {filter} }}"), "--format", "json"]);
    assert_eq!(count(TOO_LARGE).exits(0).json(), count("facts.memory.system.total_bytes > 0").exits(0).json());
    run(&["query", "nodes {}", "-q", TOO_LARGE]).exits(2).says("as a number");
}
