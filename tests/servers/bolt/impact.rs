//! A preview against the truth, and a rollout that is held to it.

use std::collections::BTreeMap;
use std::fs;

use serde_json::{Value, json};

use super::{EVALUATOR, new_node, project, run};
use crate::support::home::{Ended, Home, commit_all};
use crate::support::lab;

const NODES: usize = 24;
const GENERATED: &str = "nodes[certname] { certname ~ '[.]impact[.]test$' }";
/// Ways in which code tells nodes apart.
const CONDITIONS: [&str; 12] = [
    "$facts['os']['family'] == 'RedHat'",
    "$facts.dig('os', 'major') == '9'",
    "$::cores > 4",
    "$facts.get('os.family') in ['Debian']",
    "$trusted['certname'] =~ /1\\d/",
    "$trusted['certname'] == 'n7.impact.test'",
    "$trusted['certname'].split('[.]')[0][-1] == '3'",
    "fqdn_rand(4) == 1",
    "'gpu' in $facts",
    "inline_template('<%= @cores %>') == '8'",
    "inline_epp('<%= $facts[os][major] %>') == '12'",
    "lookup('site_flag', undef, undef, false)",
];

fn impact(home: &Home, query: &str, more: &[&str]) -> Ended {
    home.run(&[&["impact", "--control-repo", "repo", "--query", query, "--format", "json"], more].concat())
}

/// Each node's changes, or the name of its list. No node is in two.
fn by_node(preview: &Value) -> BTreeMap<String, Value> {
    let mut found = BTreeMap::new();
    let mut add = |nodes: &Value, outcome: Value| {
        for node in nodes.as_array().unwrap() {
            assert_eq!(found.insert(node.as_str().unwrap().to_owned(), outcome.clone()), None, "{preview}");
        }
    };
    add(&preview["unchanged"], json!("unchanged"));
    add(&preview["unknown"], json!("unknown"));
    for group in preview["groups"].as_array().unwrap() {
        let changes = group["changes"].as_array().unwrap().iter();
        let changes: Value = changes.map(|it| json!([it["resource"], it["parameters"], it["diff"]])).collect();
        add(&group["nodes"], json!([changes, group["error"]]));
    }
    found
}

/// A repository whose classes have `version` in one place each. `edited` names the file that has the next version.
fn generated_repo(seed: u64, edited: Option<usize>) -> Vec<(String, String)> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut condition = || CONDITIONS[random.usize(..CONDITIONS.len())];
    let mut files = Vec::new();
    for class in ["base", "web", "db"] {
        let code = format!(
            "class {class}(String $port = '1') {{
               if {} {{ notify {{ '{class} code': message => 'VERSION' }} }}
               if {} {{ file {{ '/{class}.conf': content => template('{class}/conf.erb') }} }}
               if {} {{ file {{ '/{class}.txt': source => 'puppet:///modules/{class}/text' }} }}
               if {} {{ notify {{ '{class} data': message => \"${{port}} on ${{trusted['certname']}}\" }} }}
             }}",
            condition(),
            condition(),
            condition(),
            condition(),
        );
        files.extend([
            (format!("site/{class}/manifests/init.pp"), code),
            (format!("site/{class}/templates/conf.erb"), "<% if @facts['cores'] > 2 %>VERSION<% end %>\n".into()),
            (format!("site/{class}/files/text"), "VERSION\n".into()),
        ]);
    }
    files.extend(
        [
            ("data/common.yaml", "base::port: 'VERSION'"),
            ("data/role/web.yaml", "web::port: 'VERSION'\nsite_flag: true"),
            ("data/os/RedHat.yaml", "db::port: 'VERSION'"),
            ("data/node/n5.impact.test.yaml", "base::port: 'own VERSION'"),
        ]
        .map(|(name, text)| (name.to_owned(), text.to_owned())),
    );
    let versioned = |(place, (name, text)): (usize, (String, String))| {
        (name, text.replace("VERSION", if Some(place) == edited { "2" } else { "1" }))
    };
    files.into_iter().enumerate().map(versioned).collect()
}

#[test]
fn what_is_inferred_equals_what_compiling_every_node_gives() {
    let mut random = fastrand::Rng::with_seed(1);
    for number in 0..NODES {
        let name = format!("n{number}.impact.test");
        let (family, major) = [("Debian", "12"), ("RedHat", "9"), ("RedHat", "8")][random.usize(..3)];
        let mut facts = json!({
            "os": {"family": family, "major": major}, "cores": 1 << random.u32(1..4), "role": (["web", "db"][number % 2]),
            "networking": {"fqdn": name}, "fqdn": name, "uptime_seconds": random.u32(..), "trusted": {"certname": name},
        });
        if number % 11 == 10 {
            facts["gpu"] = json!(true);
        }
        facts["puppetversion"] = json!(["7.23.0", "8.10.0"][random.usize(..2)]);
        lab::store_facts(&name, ["production", "staging"][random.usize(..2)], &facts);
    }
    let (mut changed, mut spared) = (0, 0);
    for seed in 0..std::env::var("IMPACT_SEEDS").map_or(5, |count| count.parse().unwrap()) {
        let home = project(EVALUATOR);
        let write = |edited| {
            for (name, text) in generated_repo(seed, edited) {
                home.write(&format!("repo/{name}"), text);
            }
        };
        home.write("repo/environment.conf", "modulepath = site");
        home.write("repo/manifests/site.pp", "include base, $facts['role']");
        let paths =
            "'node/%{trusted.certname}.yaml', 'role/%{facts.role}.yaml', 'os/%{facts.os.family}.yaml', common.yaml";
        home.write("repo/hiera.yaml", format!("version: 5\nhierarchy: [{{name: All, paths: [{paths}]}}]"));
        write(None);
        commit_all(&home.path().join("repo"));
        write(Some(seed as usize * 5 % generated_repo(seed, None).len()));

        let [inferred, truth] = [&[][..], &["--all"]].map(|more| impact(&home, GENERATED, more).exits(0).json());
        assert_eq!((&truth["compiled"], &truth["unknown"]), (&json!(NODES), &json!([])), "seed {seed}: {truth}");
        assert_eq!(by_node(&inferred), by_node(&truth), "seed {seed}");
        changed += NODES - truth["unchanged"].as_array().unwrap().len();
        spared += NODES as u64 - inferred["compiled"].as_u64().unwrap();
    }
    assert!(changed > 0 && spared > 0, "{changed} changed, and {spared} were not compiled");
}

#[test]
fn a_new_compile_error_fails_and_what_cannot_be_compiled_is_unknown() {
    let roles = ["broken", "collector", "lacking", "secretive"];
    let node = |role: &str| format!("{role}.doubts.test");
    for role in roles {
        lab::store_facts(&node(role), "production", &json!({"role": role}));
    }
    let home = project(EVALUATOR);
    let write = |version: &str, broken: &str| {
        let code = format!(
            "notify {{ 'all': message => Sensitive('hunter-{version}') }}\ncase $facts['role'] {{\n\
             'broken': {{ {broken} }}\n'collector': {{ Notify <<| |>> }}\n'lacking': {{ include not_installed }}\n}}"
        );
        home.write("repo/manifests/site.pp", code);
    };
    write("one", "");
    commit_all(&home.path().join("repo"));
    write("two", "fail('no longer')");

    let ended = impact(&home, "nodes[certname] { certname ~ '[.]doubts[.]test$' }", &[]).exits(1);
    let nodes = by_node(&ended.json());
    let error = nodes[&node("broken")][1].as_str().unwrap();
    assert!(error.contains("no longer") && error.contains("site.pp, line 3"), "{error}");
    assert_eq!(nodes[&node("lacking")], "unknown");
    assert!(nodes[&node("collector")] != "unchanged" && ended.stdout.contains("exported resources"));
    assert_eq!(nodes[&node("secretive")][0][0][0], "Notify[all]");
    assert!(!ended.stdout.contains("hunter"), "{}", ended.stdout);
}

#[test]
fn a_rollout_changes_only_the_nodes_whose_changes_were_all_predicted() {
    let (clean, drifted) = (new_node(165), new_node(166));
    let home = project(&format!("{EVALUATOR}report_timeout = 0\n"));
    let write = |motd: &str| {
        let code = format!(
            "['motd', 'other'].each |$it| {{ file {{ \"${{facts['node_root']}}/${{it}}\": content => $it ? {{ 'motd' => '{motd}', default => 'kept' }} }} }}"
        );
        home.write("repo/manifests/site.pp", code);
    };
    let file = |node: &str, name: &str| lab::node_folder(node).join(name);
    let apply = format!("apply --control-repo repo -t {clean},{drifted}");
    write("old");
    commit_all(&home.path().join("repo"));
    run(&home, &apply).exits(0);
    for node in [&clean, &drifted] {
        lab::store_facts(node, "production", &json!({"node_root": lab::node_folder(node)}));
    }

    write("new");
    let query = format!("nodes[certname] {{ certname in ['{clean}', '{drifted}'] }}");
    let preview = impact(&home, &query, &["--save", "expected.json"]).exits(0).json();
    assert_eq!(preview["groups"][0]["nodes"], json!([clean, drifted]), "{preview}");
    fs::remove_file(file(&drifted, "other")).unwrap();

    write("other code");
    run(&home, &format!("{apply} --expect expected.json")).exits(3).says("other code");
    write("new");
    let result = run(&home, &format!("{apply} --expect expected.json")).exits(1).json();
    let motd = |node| fs::read_to_string(file(node, "motd")).unwrap();
    assert_eq!([motd(&clean), motd(&drifted)], ["new", "old"], "{result}");
    let unpredicted = &result["items"][1]["value"]["unpredicted"];
    assert_eq!(unpredicted[0]["resource"], format!("File[{}]", file(&drifted, "other").display()), "{result}");

    let noop = run(&home, &format!("apply --control-repo repo --noop -t {drifted}")).exits(0).json();
    run(&home, &format!("apply --control-repo repo -t {drifted} --expect {}", noop["run_id"])).exits(0);
    assert_eq!(motd(&drifted), "new");
}

/// The outcomes of a node in `production` on Puppet 8, one in `staging`, and one on Puppet 7. A fourth differs in both
/// ways, so that it is the one to be compiled as a check.
fn outcomes_by_setting(domain: &str, files: &[(&str, &str)]) -> [Value; 3] {
    let settings = [("production", "8.10.0"), ("staging", "8.10.0"), ("production", "7.23.0")];
    let node = |number: usize| format!("n{number}.{domain}.test");
    for (number, (environment, version)) in settings.iter().chain(&[("other", "7.23.0")]).enumerate() {
        lab::store_facts(&node(number), environment, &json!({"puppetversion": version}));
    }
    let home = project(EVALUATOR);
    let write = |version| {
        for (name, text) in files {
            home.write(&format!("repo/{name}"), text.replace("VERSION", version));
        }
    };
    write("1");
    commit_all(&home.path().join("repo"));
    write("2");
    let nodes = by_node(&impact(&home, &format!("nodes[certname] {{ certname ~ '[.]{domain}[.]test$' }}"), &[]).json());
    [0, 1, 2].map(|number| nodes[&node(number)].clone())
}

#[test]
fn code_that_reads_the_environment_in_any_way_tells_environments_apart() {
    let function = "Puppet::Functions.create_function(:own) { def own; closure_scope.environment.name.to_s; end }";
    let hierarchy = "version: 5\nhierarchy: [{name: Own, path: '%{environment}.yaml'}]";
    for reading in ["$server_facts['environment']", "own()", "lookup('own', undef, undef, '')"] {
        let code = format!("if {reading} == 'staging' {{ notify {{ 'VERSION': }} }}");
        let mut files = vec![("manifests/site.pp", &*code), ("modules/site/lib/puppet/functions/own.rb", function)];
        if reading.starts_with("lookup") {
            files.extend([("hiera.yaml", hierarchy), ("data/staging.yaml", "own: staging")]);
        }
        let [production, staging, _] = outcomes_by_setting("environments", &files);
        assert_eq!((&production, &staging[0][0][0]), (&json!("unchanged"), &json!("Notify[2]")), "{reading}");
    }
}

#[test]
fn an_error_that_only_puppet_8_makes_is_not_put_on_older_nodes() {
    let code = "if VERSION == 2 { notice($undefined) }";
    let [strict, _, lenient] = outcomes_by_setting("strictness", &[("manifests/site.pp", code)]);
    assert!(strict[1].as_str().is_some_and(|error| error.contains("Unknown variable")), "{strict}");
    assert_eq!(lenient, "unchanged");
}

#[test]
fn each_revision_has_its_own_ruby_helpers() {
    let function = "require 'puppet_x/word'; Puppet::Functions.create_function(:word) { def word; WORD; end }";
    let files = [
        ("manifests/site.pp", "notify { word(): }"),
        ("modules/site/lib/puppet/functions/word.rb", function),
        ("modules/site/lib/puppet_x/word.rb", "WORD = 'VERSION'"),
    ];
    for outcome in outcomes_by_setting("helpers", &files) {
        assert_eq!([&outcome[0][0][0], &outcome[0][1][0]], ["Notify[2]", "Notify[1]"], "{outcome}");
    }
}

#[test]
fn a_resource_whose_tag_changes_may_not_change_on_the_node() {
    let node = new_node(168);
    let home = project(&format!("{EVALUATOR}report_timeout = 0\n"));
    let write = |tag: &str| {
        let code = format!("exec {{ 'drifted': command => '/bin/true', tag => '{tag}' }}");
        home.write("repo/manifests/site.pp", code);
    };
    write("old");
    commit_all(&home.path().join("repo"));
    write("new");
    lab::store_facts(&node, "production", &json!({}));
    impact(&home, &format!("nodes[certname] {{ certname = '{node}' }}"), &["--save", "expected.json"]).exits(0);

    let result = run(&home, &format!("apply --control-repo repo -t {node} --expect expected.json")).exits(1).json();
    assert_eq!(result["items"][0]["value"]["unpredicted"][0]["resource"], "Exec[drifted]", "{result}");
}
