//! `apply` against real Puppet: a node compiles what `lookup` shows, or changes nothing.
//!
//! Starting Puppet is slow, so each run has many things wrong at once, or several nodes with one each.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use super::puppet_options::configure;
use super::{new_node, project, run, set_up_nodes, shared_folder, write_program};
use crate::support::home::{Home, finish};
use crate::support::lab;

const NO_WAIT: &str = "[puppet]\nreport_timeout = 0\n";
/// Writes the value of the key `all` to the node's folder.
const RECORD: &str = "file { \"${facts['node_root']}/applied\": content => lookup('all') }\n";

fn write_all(folder: &Path, files: &[(&str, &str)]) {
    for (name, content) in files {
        let path = folder.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }
}

fn write_repo(home: &Home, files: &[(&str, &str)]) {
    write_all(&home.path().join("repo"), files);
}

/// Makes PuppetDB know a node, as if it had run before.
fn looked_up(home: &Home, node: &str) -> String {
    home.run(&["lookup", "all", "--control-repo", "repo", "--node", node]).exits(0).stdout.trim_end().into()
}

fn applied(node: &str) -> Option<String> {
    fs::read_to_string(lab::node_folder(node).join("applied")).ok()
}

/// Applies the repository. Gives the run's JSON.
fn apply(home: &Home, nodes: &[&str], more: &str) -> Value {
    run(home, &format!("apply --control-repo repo {more} -t {}", nodes.join(","))).json()
}

fn value_of<'a>(result: &'a Value, node: &str) -> &'a Value {
    &result["items"].as_array().unwrap().iter().find(|item| item["target"] == node).unwrap()["value"]
}

#[track_caller]
fn assert_refused(result: &Value, node: &str, cause: &str) {
    let value = value_of(result, node);
    assert_eq!(value["_error"]["issue_code"], "CHECKOUT_DIFFERS", "{value}");
    assert!(value["_error"]["msg"].as_str().unwrap().contains(cause), "{value}");
    assert_eq!(applied(node), None);
}

#[track_caller]
fn assert_compilation_fails(result: &Value, node: &str, error: &str) {
    let value = value_of(result, node);
    assert!(value["exit_code"] == 1 && value["stderr"].as_str().unwrap().contains(error), "{value}");
    assert_eq!(applied(node), None);
}

#[test]
fn nothing_on_the_node_or_in_the_settings_replaces_the_checkout() {
    let node = new_node(124);
    let (own, own_path) = shared_folder();
    let stale_catalog = json!({"name": node, "environment": "staging", "version": 1, "resources": []}).to_string();
    write_all(
        own.path(),
        &[
            ("hiera.yaml", "version: 5"),
            ("data/common.yaml", "all: from the global layer"),
            ("site.pp", "fail('the default manifest')"),
            ("modules/app/manifests/init.pp", "class app { fail('the old module') }"),
            ("modules/helper/manifests/init.pp", "class helper {}"),
            (&format!("cache/catalog/{node}.json"), &stale_catalog),
        ],
    );
    let conf = format!(
        "certname = other.lab.test\nhiera_config = {own_path}/hiera.yaml\nbasemodulepath = {own_path}/modules\n\
         default_manifest = {own_path}/site.pp\ndisable_per_environment_manifest = true\ncode = fail('puppet.conf')\n\
         catalog_cache_terminus = json\nclient_datadir = {own_path}/cache\nuse_cached_catalog = true\n\
         catalog_terminus = json\ndata_binding_terminus = none\nenvironment_data_provider = none\n\
         [agent]\nenvironment = staging\ncertname = {node}"
    );
    fs::remove_file(configure(&[(&node, &conf)]).join("routes.yaml")).unwrap();
    lab::store_facts(&node, "staging", &json!({"role": "spare"}));

    let home = project(&format!(
        "{NO_WAIT}exclude = ['data/nodes/secret*', 'code/*/unused']\n[puppet.settings]\nmodulepath = '{own_path}/modules'\n\
         environmentpath = '{own_path}'\nhiera_config = '{own_path}/hiera.yaml'\nmanifest = '{own_path}/site.pp'"
    ));
    let keys = ["by_name", "by_environment", "server_path", "split_path", "marked", "linked", "globbed", "app::port"];
    let all: Vec<_> = keys.iter().map(|key| format!("%{{lookup('{key}')}}")).collect();
    write_repo(
        &home,
        &[
            (
                "environment.conf",
                "\u{feff}modulepath = $basemodulepath:code/*\r\nmodulepath = ignored\r\n\
                 manifest = /etc/puppet/code/environments/production/main\r\nconfig_version = /bin/false\r\n",
            ),
            ("main/a.pp", "$order = 'a'"),
            ("main/a/b.pp", &format!("$level = \"${{order}}b\"\ninclude app, helper\n{RECORD}")),
            ("main/.hidden.pp", "$level = 'hidden'"),
            (
                "hiera.yaml",
                "version: 5\nhierarchy:\n\
                 - {name: Own, paths: ['nodes/%{trusted.certname}.yaml', '%{role}/%{environment}.yaml', marked.yaml]}\n\
                 - {name: Server, datadir: '/etc/puppetlabs/code/environments/%{environment}/data', path: common.yaml}\n\
                 - {name: Split, datadir: /etc/puppet/code, path: 'environments/%{::environment}/more/%{level}.yaml'}\n\
                 - {name: Link, datadir: link, path: linked.json, data_hash: json_data}\n\
                 - {name: Sibling, datadir: '../%{environment}/more', glob: 'g*.yaml'}",
            ),
            (&format!("data/nodes/{node}.yaml"), "by_name: name"),
            ("data/nodes/secret.lab.test.yaml", "by_name: not shipped"),
            ("data/spare/staging.yaml", "by_environment: staging"),
            ("data/spare/production.yaml", "by_environment: production"),
            ("data/marked.yaml", "\u{feff}---\r\nfirst: 1\r\nmarked: marked\r\n"),
            ("data/common.yaml", &format!("server_path: server\nall: \"{}\"", all.join(" "))),
            ("more/ab.yaml", "split_path: split"),
            ("more/glob.yaml", "globbed: globbed"),
            ("real data/linked.json", r#"{"linked": "linked"}"#),
            ("code/ours/app/manifests/init.pp", "class app (Integer[443, 443] $port = 80) {}"),
            ("code/ours/app/hiera.yaml", "version: 5"),
            ("code/ours/app/data/common.yaml", "app::port: 443"),
            ("code/ours/unused/manifests/init.pp", "class unused {}"),
        ],
    );
    symlink(home.path().join("repo/real data"), home.path().join("repo/link")).unwrap();
    let shown = looked_up(&home, &node);
    assert_eq!(shown, "name staging server split marked linked globbed 443");

    // The node is this machine, so the checkout is hidden from it.
    let (_keep, empty) = shared_folder();
    set_up_nodes(&home, &format!("mount --bind {empty} {}/repo", home.path().display()));
    let result = apply(&home, &[&node], "");
    assert_eq!(applied(&node), Some(shown), "{result}");
}

#[test]
fn each_node_compiles_in_the_environment_that_lookup_shows_or_is_refused() {
    let [for_user, masterless, classified, moved, renamed] = [125, 126, 127, 128, 129].map(new_node);
    let (own, own_path) = shared_folder();
    write_program(own.path().join("enc"), "echo '{environment: staging, parameters: {unread: 1}}'");
    configure(&[
        (&for_user, "[user]\nenvironment = staging"),
        (&masterless, "[agent]\nenvironment = staging"),
        (&classified, &format!("node_terminus = exec\nexternal_nodes = {own_path}/enc")),
        (&renamed, "certname = other.lab.test"),
    ]);
    let environments = [(&for_user, "staging"), (&masterless, "production"), (&classified, "staging")];
    for (node, environment) in environments.into_iter().chain([(&moved, "staging"), (&renamed, "production")]) {
        lab::store_facts(node, environment, &json!({"role": "spare"}));
    }
    let home = project(NO_WAIT);
    write_repo(
        &home,
        &[
            ("site.pp", RECORD),
            ("hiera.yaml", "version: 5\nhierarchy: [{name: Environment, path: '%{environment}.yaml'}]"),
            ("data/staging.yaml", "all: staging"),
            ("data/production.yaml", "all: production"),
        ],
    );
    for (node, environment) in environments {
        assert_eq!(looked_up(&home, node), environment);
    }
    let result = apply(&home, &[&for_user, &masterless, &classified, &moved, &renamed], "");
    for (node, environment) in environments {
        assert_eq!(applied(node).as_deref(), Some(environment), "{}", value_of(&result, node));
    }
    assert_refused(&result, &moved, "set to the environment production, but `lookup` shows its data for staging");
    assert_refused(&result, &renamed, "calls itself other.lab.test");
}

#[test]
fn a_node_whose_setup_lookup_cannot_match_is_refused() {
    let [trusted, certified, parameter, elsewhere, ldap, routed] = [130, 131, 132, 133, 134, 135].map(new_node);
    let (own, own_path) = shared_folder();
    write_program(own.path().join("zone"), "echo 'parameters: {zone: a}'");
    write_program(own.path().join("environment"), "echo 'environment: staging'");
    let mut openssl = Command::new("openssl");
    openssl.current_dir(own.path()).args([
        "req",
        "-x509",
        "-key",
        lab::CLIENT_KEY,
        "-subj",
        "/CN=a",
        "-out",
        "cert.pem",
    ]);
    openssl.args(["-addext", "1.3.6.1.4.1.34380.1.1.13=ASN1:UTF8String:web"]);
    finish(openssl, "").exits(0);
    let routed_confdir = configure(&[
        (&certified, &format!("hostcert = {own_path}/cert.pem")),
        (&parameter, &format!("node_terminus = exec\nexternal_nodes = {own_path}/zone")),
        (&elsewhere, &format!("node_terminus = exec\nexternal_nodes = {own_path}/environment")),
        (&ldap, "node_terminus = ldap"),
        (&routed, ""),
    ]);
    fs::write(routed_confdir.join("routes.yaml"), "apply:\n  catalog:\n    terminus: compiler\n    cache: json")
        .unwrap();
    lab::store_facts(
        &trusted,
        "production",
        &json!({"trusted": {"certname": trusted, "extensions": {"pp_role": "web"}}}),
    );

    let home = project(NO_WAIT);
    let hierarchy =
        "version: 5\nhierarchy: [{name: A, paths: ['%{trusted.extensions.pp_role}.yaml', '%{::zone}.yaml']}]";
    write_repo(&home, &[("site.pp", RECORD), ("hiera.yaml", hierarchy), ("data/web.yaml", "all: web")]);
    let nodes = [&trusted, &certified, &parameter, &elsewhere, &ldap, &routed].map(String::as_str);
    let result = apply(&home, &nodes, "--puppet-environment production");
    assert_refused(&result, &trusted, "extensions of this node's certificate");
    assert_refused(&result, &certified, "extensions of this node's certificate");
    assert_refused(&result, &parameter, "differ on $zone");
    assert_refused(&result, &elsewhere, "puts this node in staging, not in production");
    assert_refused(&result, &ldap, "classified by `ldap`");
    assert_refused(&result, &routed, "use a stored catalog");
}

#[test]
fn a_node_that_lacks_a_file_a_key_or_a_fact_changes_nothing() {
    let [data, module, role, encrypted, factless] = [136, 137, 138, 139, 142].map(new_node);
    lab::store_facts(&factless, "production", &json!({"set_by_cron": "web"}));
    let (own, own_path) = shared_folder();
    write_all(own.path(), &[("app/manifests/init.pp", "class app {}"), ("role/manifests/init.pp", "class role {}")]);
    let home = project(&format!(
        "{NO_WAIT}exclude = ['data/{data}.yaml', 'modules/app']\nsettings.basemodulepath = '{own_path}'"
    ));
    write_repo(
        &home,
        &[
            (
                "site.pp",
                &format!(
                    "{RECORD}node '{module}' {{ include app }} node '{role}' {{ include role }} node default {{}}"
                ),
            ),
            (
                "hiera.yaml",
                "version: 5\nhierarchy:\n\
                 - {name: Secret, lookup_key: eyaml_lookup_key, path: '%{trusted.certname}.eyaml', \
                    options: {pkcs7_private_key: keys/private.pem}}\n\
                 - {name: Plain, paths: ['%{trusted.certname}.yaml', '%{facts.set_by_cron}.yaml', common.yaml]}",
            ),
            ("data/common.yaml", "all: common"),
            (&format!("data/{data}.yaml"), "all: own"),
            (&format!("data/{encrypted}.eyaml"), "all: ENC[PKCS7,aHVudGVyMg==]"),
            ("modules/app/manifests/init.pp", "class app {}"),
        ],
    );
    let result = apply(&home, &[&data, &module, &role, &encrypted, &factless], "");
    assert_refused(&result, &factless, "a fact that is missing in this run");
    assert_refused(&result, &data, "needs a file that was left out");
    assert_refused(&result, &module, "needs a file that was left out");
    assert_compilation_fails(&result, &role, "Could not find class ::role");
    assert_compilation_fails(&result, &encrypted, "eyaml");
}

#[test]
fn the_settings_of_lookup_reach_the_node_and_so_does_data_of_its_own() {
    let [node, lacking] = [140, 141].map(new_node);
    lab::store_facts(&node, "production", &json!({"role": "spare"}));
    let home = project(&format!("{NO_WAIT}[classify]\nhiera_config = 'conf/levels.yaml'\nexternal.folder = '~/enc'"));
    home.write(&format!("enc/{node}.yaml"), "classes: [recorder]\nparameters: {zone: a}\nenvironment: staging");
    write_repo(
        &home,
        &[
            ("site.pp", ""),
            ("site/recorder/manifests/init.pp", &format!("class recorder {{ {RECORD} notify {{ lookup('own'): }} }}")),
            ("site/recorder/facts.d/rack.sh", ""),
            ("hiera.yaml", "version: 5"),
            ("data/common.yaml", "all: from the wrong hierarchy"),
            (
                "conf/levels.yaml",
                "version: 5\nhierarchy:\n- {name: Zone, datadir: zones, path: '%{zone}-%{environment}.yaml'}\n\
                 - {name: Own, datadir: '/opt/node-data/%{environment}', path: own.yaml}",
            ),
            ("conf/zones/a-staging.yaml", "all: zone a in staging"),
        ],
    );
    write_program(home.path().join("repo/site/recorder/facts.d/rack.sh"), "echo rack=1");
    let (opt, opt_path) = shared_folder();
    write_all(opt.path(), &[("node-data/staging/own.yaml", "own: the node's own data")]);
    let (_keep, noexec) = shared_folder();
    set_up_nodes(&home, &format!("mount --bind {opt_path} /opt && mount -t tmpfs -o noexec none {noexec}"));

    assert_refused(&apply(&home, &[&node], &format!("--tmpdir {noexec}")), &node, "facts that are programs");

    let shown = looked_up(&home, &node);
    assert_eq!(shown, "zone a in staging");
    let result = apply(&home, &[&node, &lacking], "");
    assert_eq!(applied(&node), Some(shown), "{result}");
    assert!(value_of(&result, &node)["stdout"].as_str().unwrap().contains("the node's own data"));
    assert_refused(&result, &lacking, "/opt/node-data/production, which neither it nor this node has");

    home.write_settings("classify.external.command = ['/bin/true']");
    assert_refused(&apply(&home, &[&lacking], ""), &lacking, "but the node has none");
}
