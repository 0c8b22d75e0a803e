use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use super::site::{DB, Site, WEB, web_facts};

/// Lines of `class | state | source | why`.
fn explained(site: &Site, node: &str) -> Vec<String> {
    let rows = site.run(&["classes", "--node", node, "--explain", "--format", "json"]).exits(0).json();
    let line =
        |row: &Value| ["class", "state", "source", "why"].map(|key| row[key].as_str().unwrap_or("-")).join(" | ");
    rows.as_array().unwrap().iter().map(line).collect()
}

/// One field of each node, by certname.
fn surveyed(site: &Site, field: &str, more: &[&str]) -> Value {
    let rows = site.run(&[&["classes", "--format", "json"], more].concat()).exits(0).json();
    rows.as_array().unwrap().iter().map(|row| (row["certname"].as_str().unwrap(), row[field].clone())).collect()
}

#[test]
fn each_class_has_the_line_that_gave_it() {
    let applied =
        ["Profile::Base", "Ntp", "Ntp::Config", "Role::Web", "Profile::Web", "Profile::Backup", "Profile::Old"];
    let site = Site::of(&[(WEB, web_facts(), &applied)]).with_fixture();
    let hiera = "hiera classes, deep, knockout prefix --";
    let expected = [
        format!("profile::base | applied | data/common.yaml:11 | {hiera}"),
        "ntp | applied | site/profile/manifests/base.pp:2 | profile::base".into(),
        format!("profile::backup | applied | data/common.yaml:12 | {hiera}"),
        format!("role::web | applied | data/role/web.yaml:2 | {hiera}"),
        "profile::web | applied | site/role/manifests/web.pp:2 | role::web".into(),
        "profile::guest_tools | missing | site/role/manifests/web.pp:4 | role::web".into(),
        format!("profile::debug | missing | data/nodes/{WEB}.yaml:6 | {hiera}"),
        "profile::old | extra | - | nothing gives it now".into(),
        "ntp::config | indirect | - | through code that cannot be followed".into(),
    ];
    assert_eq!(explained(&site, WEB), expected);
    let row = &site.run(&["classes", "--format", "json"]).exits(0).json()[0];
    assert_eq!(
        json!([row["state"], row["missing"], row["extra"]]),
        json!(["differs", ["profile::debug", "profile::guest_tools"], ["profile::old"]])
    );
}

const TWO_LEVELS: (&str, &str) = (
    "hiera.yaml",
    "version: 5\nhierarchy: [{name: Role, path: '%{facts.role}.yaml'}, {name: Common, path: common.yaml}]",
);

#[test]
fn a_list_shows_what_was_knocked_out_or_overridden() {
    let site = |merge: &str| {
        let common = format!("classes: [a, b]\nlookup_options: {{classes: {{merge: {merge}}}}}");
        Site::new().with(&[TWO_LEVELS, ("data/web.yaml", "classes:\n- c\n- --b"), ("data/common.yaml", &common)])
    };
    let rows = explained(&site("{strategy: deep, knockout_prefix: '--'}"), WEB);
    assert!(rows[2].starts_with("b | dropped | data/common.yaml:1 | knocked out by data/web.yaml:3"), "{rows:?}");
    let rows = explained(&site("first"), WEB);
    assert_eq!(rows[1], "a | dropped | data/common.yaml:1 | overridden by data/web.yaml:1; hiera classes, first");
}

#[test]
fn hashes_in_order_with_keys_from_facts_can_switch_entries_off() {
    let common = "pre_classes: {repos: site::repos}\npsick::base::linux_classes:\n  ssh: site::ssh\n  mail: site::mail\n  \
                  dns: site::dns\nclasses: [unused]";
    let site = Site::new()
        .with(&[TWO_LEVELS, ("data/common.yaml", common)])
        .with(&[("data/web.yaml", "psick::base::linux_classes:\n  mail: ''\n  dns: site::unbound")])
        .with_settings("[classify]\nkeys = ['pre_classes', 'psick::base::%{facts.kernel}_classes']");
    let expected = json!({WEB: ["site::repos", "site::ssh", "site::unbound"], DB: ["site::repos"]});
    assert_eq!(surveyed(&site, "intended", &[]), expected);
    let rows = explained(&site, WEB);
    assert!(
        rows[3].starts_with("site::mail | dropped | data/common.yaml:4 | switched off by data/web.yaml:2"),
        "{rows:?}"
    );
    assert!(
        rows[4].starts_with("site::dns | dropped | data/common.yaml:5 | overridden by data/web.yaml:3"),
        "{rows:?}"
    );
}

#[test]
fn a_role_comes_from_a_fact_or_the_certificate() {
    let nodes: [(_, _, &[&str]); 3] = [
        ("a", json!({"role": "web", "tier": {"name": "db"}}), &[]),
        ("b", json!({"trusted": {"certname": "b", "extensions": {"pp_role": "role::web"}}}), &[]),
        ("c", json!({"role": "db"}), &[]),
    ];
    let site = Site::of(&nodes).with(&[("site/role/manifests/web.pp", "class role::web { contain nginx }")]);
    let web = json!(["nginx", "role::web"]);
    assert_eq!(surveyed(&site, "intended", &[]), json!({"a": web, "b": web, "c": []}));
    let site = site.with_settings("fleet.role_fact = 'tier.name'\n[classify]\nby = ['role']\nrole_prefix = 'roles::'");
    assert_eq!(surveyed(&site, "intended", &[]), json!({"a": ["roles::db"], "b": [], "c": []}));
}

#[test]
fn a_node_block_is_chosen_by_name_then_pattern_then_default() {
    let manifest = r#"
        include everywhere
        $note = "node 'x' { ${lookup("a}")} include in_string }"  /* include in_comment */
        $text = @("END"/L)
          include in_heredoc }
          | END
        define thing() { include in_define }
        node /^web\d+/, /\/never/ { include by_pattern  $half = 4 / 2  $site = 'eu' include "site::${site}" }
        node 'WEB01.example.com', bare-name.example.com { include([by_name, '::Second',]) require third
          file { '/x': require => File['/y'] } }
        node default { hiera_include('more') }
    "#;
    let nodes = [WEB, "web02.example.com", "bare-name.example.com", DB].map(|name| (name, json!({"a": 1}), &[][..]));
    let site = Site::of(&nodes).with_data("more: [from_hiera]").with(&[("manifests/site.pp", manifest)]);
    let named = json!(["by_name", "everywhere", "second", "third"]);
    let expected = json!({
        WEB: named, "bare-name.example.com": named,
        "web02.example.com": ["by_pattern", "everywhere", "site::eu"], DB: ["everywhere", "from_hiera"],
    });
    assert_eq!(surveyed(&site, "intended", &[]), expected);
    assert_eq!(explained(&site, DB)[1], "from_hiera | intended | data/common.yaml:1 | hiera more, unique");
}

#[test]
fn a_manifest_says_how_its_key_is_merged() {
    for (code, classes) in [
        ("include lookup('mine')", json!(["top"])),
        ("include lookup('mine', Array[String, 1], 'unique', [])", json!(["low", "top"])),
        ("lookup('mine', {merge => unique}).unique.include", json!(["low", "top"])),
        ("lookup('mine', Array, 'unique').each |$c| { contain $c }", json!(["low", "top"])),
        ("$all = lookup('mine')\n$all.each |String[1] $role| { include($role) }", json!(["top"])),
        ("lookup('mine').each |$c| { notice $c }", json!([])),
        ("$all = lookup({'name' => 'mine', 'merge' => {'strategy' => 'deep'}})\n$all.contain", json!(["low", "top"])),
    ] {
        let files = [
            TWO_LEVELS,
            ("data/web.yaml", "mine: [top]"),
            ("data/common.yaml", "mine: [low]"),
            ("manifests/a.pp", code),
        ];
        assert_eq!(surveyed(&Site::new().with(&files), "intended", &[])[WEB], classes, "{code}");
    }
    let site = Site::new().with(&[("manifests/site.pp", "\ninclude site::choose($a, 'b')")]);
    assert_eq!(
        surveyed(&site, "unknown", &[])[WEB],
        json!(["only the compiler knows what manifests/site.pp:2 includes"])
    );
    let site = site.with(&[("manifests/site.pp", "\nnode default {\n include a")]);
    site.run(&["classes"]).exits(2).says("manifests/site.pp, line 2: this `{` is never closed");
}

#[test]
fn an_external_classifier_gives_classes_and_variables() {
    let verdict = "classes:\n  ntp: {servers: [a]}\n  motd:\nparameters: {role: edge}\nenvironment: staging";
    let site = Site::new()
        .with(&[("hiera.yaml", "version: 5\nhierarchy: [{name: A, path: '%{environment}-%{::role}.yaml'}]")])
        .with(&[("data/staging-edge.yaml", "classes: [edge]"), (&format!("enc/{WEB}.yaml"), verdict)])
        .with_settings("classify.external.folder = '~/production/enc'");
    assert_eq!(surveyed(&site, "intended", &[]), json!({WEB: ["edge", "motd", "ntp"], DB: []}));
}

#[test]
fn a_classifier_program_never_runs_in_read_only_mode() {
    let site = Site::new().with_data("").with_settings("classify.external.command = ['~/enc', 'first']");
    let script = "#!/bin/sh\necho \"$@\" >>calls\ncase $2 in web*) echo 'classes: [a]';; *) echo no such node >&2; exit 1;; esac";
    std::fs::set_permissions(site.home.write("enc", script), PermissionsExt::from_mode(0o755)).unwrap();
    let calls = site.home.path().join("calls");

    let unknown = surveyed(&site, "unknown", &["--allow-stale-targets", "--read-only"]);
    assert!(unknown[WEB][0].as_str().unwrap().contains("was not run") && !calls.exists(), "{unknown}");

    let rows = site.run(&["classes", "--allow-stale-targets", "--format", "json"]).exits(1).says("no such node").json();
    assert_eq!(json!([rows[0]["certname"], rows[0]["state"], rows[1]["intended"]]), json!([DB, "error", ["a"]]));
    assert_eq!(std::fs::read_to_string(calls).unwrap().matches("first ").count(), 2);
}

#[test]
fn facts_that_only_some_data_files_need_are_fetched_too() {
    let site = Site::new().with(&[TWO_LEVELS, ("data/web.yaml", "classes: ['cores::n%{facts.cores}']")]);
    assert_eq!(surveyed(&site, "intended", &[])[WEB], json!(["cores::n4"]));
}

#[test]
fn a_data_file_lists_the_nodes_that_it_affects() {
    let site = Site::new().with_fixture();
    let affected = |file| site.run(&["classes", "--file", file, "--format", "names"]);
    assert_eq!(affected("data/role/web.yaml").exits(0).stdout, format!("{WEB}\n"));
    assert_eq!(affected("production/modules/ntp/data/Debian.yaml").exits(0).stdout, format!("{WEB}\n"));
    assert_eq!(affected("data/common.yaml").exits(0).stdout, format!("{DB}\n{WEB}\n"));
    affected("data/typo.yaml").exits(2).says("there is no file");
}
