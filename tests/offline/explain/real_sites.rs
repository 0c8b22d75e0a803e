//! Layouts and habits that real control repositories have, and what cannot be known of them.

use std::process::Command;

use serde_json::{Value, json};

use super::site::{DB, Site, WEB, web_facts};
use crate::support::home::finish;

const PROFILES: [(&str, &str); 2] = [
    ("site/profile/manifests/base.pp", "class profile::base {}"),
    ("site/profile/manifests/web.pp", "class profile::web {}"),
];

fn verdict(catalog: &[&str], manifest: &str) -> Value {
    let site = Site::of(&[(WEB, web_facts(), catalog)]).with_data("a: 1").with(&PROFILES);
    site.with(&[("manifests/site.pp", manifest)]).run(&["classes", "--format", "json"]).exits(0).json()[0].take()
}

fn on_puppet(version: &str) -> Site {
    Site::of(&[(WEB, json!({"puppetversion": version}), &[])])
}

#[test]
fn classes_are_unknown_where_nothing_was_compared_or_only_puppet_could_tell() {
    let both = ["Profile::Base", "Profile::Web"];
    for manifest in ["", "include profile::base\ninclude site::classes_for($facts['role'])"] {
        let row = verdict(&both, manifest);
        assert_eq!(json!([row["state"], row["extra"]]), json!(["unknown", []]), "{manifest}");
        assert_eq!(row["unknown"].as_array().unwrap().len(), 1, "{row}");
    }
    let row = verdict(&both[1..], "include profile::base\ninclude site::classes_for($facts['role'])");
    assert_eq!(json!([row["state"], row["missing"]]), json!(["differs", ["profile::base"]]));
}

#[test]
fn the_usual_key_gives_nothing_where_the_manifests_keep_it_from_the_node() {
    let chooser = "class profile::base { if false { lookup('classes').include } }";
    for (manifest, base) in [
        ("node 'other' { lookup('classes').include } node default { include profile::base }", PROFILES[0].1),
        ("if false { hiera_include(\"classes\") } else { include profile::base }", PROFILES[0].1),
        ("include profile::base", chooser),
    ] {
        let site = Site::of(&[(WEB, web_facts(), &["Profile::Base"])]).with_data("classes: [profile::web]");
        let site = site.with(&[PROFILES[1], (PROFILES[0].0, base), ("manifests/site.pp", manifest)]);
        let row = site.run(&["classes", "--format", "json"]).exits(0).json()[0].take();
        assert_eq!(json!([row["state"], row["intended"]]), json!(["agrees", ["profile::base"]]), "{manifest}");
    }
}

#[test]
fn classes_that_an_unknown_back_end_may_override_are_not_missing() {
    let hierarchy = "version: 5\nhierarchy: [{name: vault, lookup_key: hiera_vault}, {name: c, path: common.yaml}]";
    for (manifest, settings) in [
        ("$c = lookup('classes')\n$c.include", ""),
        ("include lookup('classes', Array[String], 'first')", ""),
        ("", "[classify]\nkeys = ['classes']\nmerge = 'first'"),
    ] {
        let site = Site::of(&[(WEB, web_facts(), &["Profile::Base"])]).with_data("classes: [profile::web]");
        let site = site.with(&PROFILES).with(&[("hiera.yaml", hierarchy), ("manifests/site.pp", manifest)]);
        let row = site.with_settings(settings).run(&["classes", "--format", "json"]).exits(0).json()[0].take();
        assert_eq!(json!([row["state"], row["missing"]]), json!(["unknown", []]), "{manifest}");
    }
}

#[test]
fn a_node_with_no_role_or_several_is_flagged() {
    let site = Site::of(&[(WEB, json!({}), &["Role::Web", "Role::Db"]), (DB, json!({}), &["Profile::Base"])]);
    let rows = site.with_data("a: 1").run(&["classes", "--format", "json"]).exits(0).json();
    let problems: Value = rows
        .as_array()
        .unwrap()
        .iter()
        .map(|row| (row["certname"].as_str().unwrap(), row["role_problem"].clone()))
        .collect();
    assert_eq!(problems, json!({WEB: "several", DB: "none"}));
}

#[test]
fn the_global_layer_comes_first_in_either_version() {
    for global in [
        "version: 5\ndefaults: {datadir: global, data_hash: yaml_data}",
        ":backends: [yaml]\n:hierarchy: [common]\n:yaml: {':datadir': global}",
    ] {
        let files = [("server.yaml", global), ("global/common.yaml", "port: 1")];
        let site = Site::new().with_data("port: 2\nother: 3").with(&files);
        let site = site.with_settings("[classify]\nglobal_hiera_config = 'server.yaml'");
        assert_eq!([site.lookup("port", &[]).exits(0).json(), site.lookup("other", &[]).exits(0).json()], [1, 3]);
    }
}

#[test]
fn a_hierarchy_that_finds_nothing_says_so() {
    Site::new().with(&[("manifests/site.pp", "")]).lookup("port", &[]).exits(1).says("hiera.yaml");
    Site::new().with(&[("hiera.yaml", "version: 5")]).lookup("port", &[]).exits(1).says("no level");
}

#[test]
fn modules_are_found_by_a_puppetfiles_path_and_a_glob() {
    let module = [("vendor/a/ntp/hiera.yaml", "version: 5"), ("vendor/a/ntp/data/common.yaml", "ntp::port: 123")];
    for way in [("Puppetfile", "mod 'ntp', :path => 'vendor/a/ntp'"), ("environment.conf", "modulepath = vendor/*")] {
        let site = Site::new().with_data("a: 1").with(&module).with(&[way]);
        assert_eq!(site.lookup("ntp::port", &[]).exits(0).json(), 123, "{way:?}");
    }
}

#[test]
fn a_nodes_environment_chooses_its_branch() {
    let site = Site::new().with_data("port: 1");
    let mut git = Command::new("sh");
    let script = "git init -qb production && git add . && git -c user.name=a -c user.email=a@example.com commit -qm a \
        && git checkout -qb feature && echo 'port: 2' >data/common.yaml";
    git.args(["-ec", script]).current_dir(site.repo());
    finish(git, "").exits(0);
    assert_eq!(site.lookup("port", &[]).exits(0).json(), 2);
    let site = site.with_settings("[classify]\nenvironment_branches = true");
    assert_eq!(site.lookup("port", &[]).exits(0).says("from the branch production").json(), 1);
}

#[test]
fn faulty_data_is_treated_as_the_nodes_puppet_treats_it() {
    assert_eq!(on_puppet("7.23.0").with_data("k: a%{nothing}").lookup("k", &[]).exits(0).json(), "a");
    on_puppet("8.10.0").with_data("k: a%{nothing}").lookup("k", &[]).exits(2).says("nothing");
    on_puppet("7.23.0").with_data("- a").lookup("k", &[]).exits(1).says("hash");
    on_puppet("8.10.0").with_data("- a").lookup("k", &[]).exits(2).says("hash");
    Site::new().with_data("\u{feff}k: 1\nj: 2").lookup("j", &[]).says("byte-order mark");
}

#[test]
fn yaml_that_ruby_takes_is_taken() {
    for (data, value) in [
        ("a: &x foo\nk:\n  *x: 1", json!({"foo": 1})),
        ("k: 'a'#comment", json!("a")),
        ("k: [-, a]", json!(["-", "a"])),
    ] {
        assert_eq!(Site::new().with_data(data).lookup("k", &[]).exits(0).json(), value);
    }
}

#[test]
fn a_secret_inside_a_value_is_masked() {
    let site = Site::new()
        .with_data("k: {dsn: 'pg://a:hunter2@db', db: {setting: password, value: hunter2}, use_token: true}");
    let masked =
        json!({"dsn": "pg://a:[masked]@db", "db": {"setting": "password", "value": "[masked]"}, "use_token": true});
    assert_eq!(site.lookup("k", &[]).exits(0).json(), masked);
}
