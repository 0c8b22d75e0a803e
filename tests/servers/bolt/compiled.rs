//! Catalogs that are compiled here and applied on real nodes.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use serde_json::json;

use super::{EVALUATOR, new_node, project, recorded, run, set_up_nodes, shared_folder, write_program};
use crate::support::home::{Home, finish};
use crate::support::lab;

fn on_node(node: &str, name: &str) -> Option<String> {
    fs::read_to_string(lab::node_folder(node).join(name)).ok()
}

/// Makes the keys in `keys/` if need be.
fn encrypted(home: &Home, text: &str) -> String {
    let eyaml = |words: &[&str]| {
        let mut command = Command::new("eyaml");
        command.args(words).current_dir(home.path());
        finish(command, "").exits(0).stdout
    };
    if !home.path().join("keys").exists() {
        eyaml(&["createkeys"]);
    }
    eyaml(&["encrypt", "--output", "string", "--string", text]).trim().into()
}

#[test]
fn a_plan_applies_each_nodes_hiera_classes_with_eyaml_decrypted_here() {
    let (web, db) = (new_node(161), new_node(162));
    // In place of Puppet, this first lists each secret and key in all that came with a catalog.
    let (_keep, folder) = shared_folder();
    let listing = format!(
        "case $2 in --catalog=*) work=${{2#*=}}; grep -rhoE 'only-for-[a-z]+|PRIVATE KEY|ENC.PKCS7' \"${{work%/environments/*}}\" \\
         | sort -u | paste -sd, >>{folder}/sent; esac\nexec /run/lab/bin/puppet \"$@\""
    );
    write_program(format!("{folder}/puppet"), &listing);
    let home = project(&format!("{EVALUATOR}program = '{folder}/puppet'\n"));
    let keys = home.path().join("keys").display().to_string();
    home.write(
        "hiera.yaml",
        format!(
            "version: 5\nhierarchy:\n- name: Node\n  path: 'nodes/%{{trusted.certname}}.yaml'\n  lookup_key: eyaml_lookup_key\n  \
             options: {{pkcs7_private_key: {keys}/private_key.pkcs7.pem, pkcs7_public_key: {keys}/public_key.pkcs7.pem}}"
        ),
    );
    for (node, class, secret) in [(&web, "web", "only-for-web"), (&db, "db", "only-for-db")] {
        let data = format!("classes: [{class}]\n{class}::password: {}", encrypted(&home, secret));
        home.write(&format!("data/nodes/{node}.yaml"), data);
        home.write(&format!("modules/{class}/files/motd"), format!("this is {class}"));
        let code = format!(
            "class {class}(String $password) {{
               file {{ \"${{facts['node_root']}}/password\": content => Sensitive($password) }}
               file {{ \"${{facts['node_root']}}/motd\": source => 'puppet:///modules/{class}/motd' }}
             }}"
        );
        home.write(&format!("modules/{class}/manifests/init.pp"), code);
    }
    home.write(
        "plans/init.pp",
        "plan site(TargetSpec $targets, Boolean $noop) {
           apply_prep($targets)
           return apply($targets, _noop => $noop) { lookup('classes').include }.map |$it| { $it.report['status'] }
         }",
    );
    // The nodes are this machine, so the project and its keys are hidden from them.
    let (_keep, empty) = shared_folder();
    set_up_nodes(&home, &format!("mount --bind {empty} {}", home.path().display()));

    run(&home, &format!("plan run site noop=true -t {web}")).exits(0);
    assert_eq!(on_node(&web, "motd"), None);

    let ended = run(&home, &format!("plan run site noop=false -t {web},{db}")).exits(0);
    assert_eq!(ended.json()["result"], json!(["changed", "changed"]));
    for (node, class) in [(&web, "web"), (&db, "db")] {
        assert_eq!(on_node(node, "motd"), Some(format!("this is {class}")));
        assert_eq!(on_node(node, "password"), Some(format!("only-for-{class}")));
    }
    let sent = fs::read_to_string(format!("{folder}/sent")).unwrap();
    assert_eq!(BTreeSet::from_iter(sent.lines()), BTreeSet::from(["only-for-db", "only-for-web"]));
    assert!(!recorded(&home, &ended).contains("only-for"));
}

#[test]
fn a_repository_is_compiled_here_whole_or_for_one_class_and_settles_lookups() {
    let node = new_node(163);
    let home = project(&format!("{EVALUATOR}report_timeout = 0\n"));
    let writes = |name: &str| format!("file {{ \"${{facts['node_root']}}/{name}\": content => lookup('word') }}");
    home.write("repo/environment.conf", "modulepath = site");
    home.write("repo/manifests/site.pp", "$level = 'DEEP'.downcase\ninclude \"${level}\"");
    home.write("repo/site/deep/manifests/init.pp", format!("class deep {{ {} }}", writes("deep")));
    home.write("repo/site/solo/manifests/init.pp", format!("class solo {{ {} }}", writes("solo")));
    home.write("repo/hiera.yaml", "version: 5\nhierarchy: [{name: All, paths: ['%{level}.yaml', common.yaml]}]");
    home.write("repo/data/deep.yaml", "word: from the level");
    home.write("repo/data/common.yaml", "word: common");

    run(&home, &format!("apply --control-repo repo --compile-here --class solo -t {node}")).exits(0);
    assert_eq!((on_node(&node, "solo").as_deref(), on_node(&node, "deep")), (Some("common"), None));
    run(&home, &format!("apply --control-repo repo --compile-here -t {node}")).exits(0);
    assert_eq!(on_node(&node, "deep").as_deref(), Some("from the level"));

    lab::store_facts(&node, "production", &json!({"node_root": "/"}));
    let ask = |words: &[&str]| home.run(&[words, &["--compile", "--control-repo", "repo", "--node", &node]].concat());
    assert_eq!(ask(&["lookup", "word"]).exits(0).stdout.trim_end(), "from the level");
    assert!(ask(&["classes", "--format", "json"]).exits(0).stdout.contains("deep"));
}

#[test]
fn code_that_does_not_compile_and_a_disabled_node_change_nothing() {
    let node = new_node(164);
    let home = project(EVALUATOR);
    home.write("broken.pp", "file { \"${facts['node_root']}/made\": content => '' }\ninclude no_such_class\n");
    let result = run(&home, &format!("apply broken.pp -t {node}")).exits(1).json();
    let message = result["items"][0]["value"]["_error"]["msg"].to_string();
    assert!(message.contains("no_such_class") && message.contains("broken.pp, line 2"), "{result}");
    assert_eq!(on_node(&node, "made"), None);

    run(&home, &format!("puppet disable 'by hand' -t {node}")).exits(0);
    let code = format!("file {{ \"{}/made\": content => \"\" }}", lab::node_folder(&node).display());
    let result = run(&home, &format!("apply --execute '{code}' -t {node}")).exits(1).json();
    assert!(result["items"][0]["reason"].as_str().unwrap().contains("disabled"), "{result}");
    assert_eq!(on_node(&node, "made"), None);
}

#[test]
fn a_yaml_plans_resources_are_applied_once_the_projects_task_has_installed_puppet() {
    let node = new_node(167);
    let (_keep, folder) = shared_folder();
    let home = project(&format!("{EVALUATOR}program = '{folder}/puppet'\n"));
    let file = lab::node_folder(&node).join("made");
    let steps = format!(
        "steps:\n- targets: $targets\n  resources: [{{file: {}, parameters: {{content: made}}}}]",
        file.display()
    );
    home.write("plans/init.yaml", format!("parameters: {{targets: {{type: TargetSpec}}}}\n{steps}"));
    home.write("tasks/install.sh", format!("#!/bin/sh\nln -s /run/lab/bin/puppet {folder}/puppet"));
    let line = format!("plan run site -t {node}");
    assert_eq!(run(&home, &line).exits(1).json()["items"][0]["value"]["_error"]["issue_code"], "PUPPET_MISSING");

    home.write(
        "bolt-project.yaml",
        "name: site\nplugin-hooks: {puppet_library: {plugin: task, task: 'site::install'}}",
    );
    run(&home, &line).exits(0);
    assert_eq!(on_node(&node, "made").as_deref(), Some("made"));
}
