//! Checkouts that differ from what a server has: what `lookup` shows, and whether `apply` would ship them.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::json;

use super::site::Site;
use crate::support::home::Ended;

fn site(files: &[(&str, &str)]) -> Site {
    Site::new().with(&[("manifests/site.pp", ""), ("hiera.yaml", "version: 5")]).with(files)
}

fn with_level(level: &str) -> Site {
    let hierarchy = format!("version: 5\nhierarchy:\n- {{name: Level, {level}}}");
    site(&[("hiera.yaml", &hierarchy), ("data/common.yaml", "key: here")])
}

fn apply(site: &Site) -> Ended {
    site.home.run(&["apply", "--control-repo", "production", "-t", "a.test", "--dry-run", "--ssh-config", "/dev/null"])
}

#[test]
fn a_path_on_the_server_is_read_from_the_checkout() {
    for level in [
        "datadir: '/etc/puppetlabs/code/environments/%{environment}/data', path: common.yaml",
        "datadir: /etc/puppet/code/environments, path: '%{::environment}/data/common.yaml'",
        "glob: '/etc/puppet/code/environments/production/data/*.yaml'",
        "datadir: '../%{environment}/data', path: common.yaml",
    ] {
        let site = with_level(level);
        assert_eq!(site.lookup("key", &[]).exits(0).says("is read from this checkout").json(), json!("here"));
        apply(&site).exits(0).says("read from the checkout");
    }
}

#[test]
fn a_variable_does_not_make_a_datadir_absolute() {
    let site = with_level("datadir: '%{facts.absent}/data', path: common.yaml");
    assert_eq!(site.lookup("key", &[]).exits(0).json(), json!("here"));
}

#[test]
fn data_that_only_another_machine_has_is_unknown() {
    let site = with_level("datadir: '/nonexistent/private/%{environment}', path: common.yaml");
    site.lookup("key", &[]).exits(1).says("/nonexistent/private/production is not in the checkout");
    apply(&site).exits(0).says("each node must have its own: /nonexistent/private/%{environment}");

    let site = with_level("path: private.yaml");
    symlink("/nonexistent/private.yaml", site.repo().join("data/private.yaml")).unwrap();
    site.lookup("key", &[]).exits(1).says("data/private.yaml is a link to /nonexistent/private.yaml");
    apply(&site).exits(0).says("each node must have its own: /nonexistent/private.yaml");

    let site = with_level("datadir: /nonexistent/code/data, path: common.yaml");
    site.lookup("key", &[]).exits(1).says("not certain");
    apply(&site).exits(2).says("may mean the checkout's data/");
}

#[test]
fn what_lookup_reads_outside_the_checkout_is_never_silently_dropped() {
    let outside = tempfile::tempdir().unwrap();
    fs::write(outside.path().join("common.yaml"), "key: outside").unwrap();
    let beside = with_level("datadir: ../shared, path: common.yaml");
    beside.home.write("shared/common.yaml", "key: outside");
    let absolute = with_level(&format!("path: {}/common.yaml", outside.path().display()));
    let linked = with_level("path: 'more/%{facts.absent}common.yaml'");
    symlink(outside.path(), linked.repo().join("data/more")).unwrap();
    for (site, cause) in [
        (beside, "hiera.yaml:3: ../shared is beside the checkout"),
        (absolute, "is on this machine but not in the checkout"),
        (linked, "data/more is a link to"),
    ] {
        assert_eq!(site.lookup("key", &[]).exits(0).json(), json!("outside"));
        apply(&site).exits(2).says(cause);
    }
}

#[test]
fn code_outside_the_checkout_is_refused() {
    for (conf, cause) in [
        (
            "manifest = ../shared/app/manifests",
            "the main manifest in environment.conf, ../shared/app/manifests, is not",
        ),
        ("manifest = $confdir/site.pp", "$confdir/site.pp, is not in the checkout"),
        ("modulepath = modules:../shared", "has ../shared, whose modules are not shipped"),
    ] {
        let site = site(&[("environment.conf", conf)]);
        site.home.write("shared/app/manifests/init.pp", "class app {}");
        apply(&site).exits(2).says(cause);
    }
    let site = site(&[("modules/own/manifests/init.pp", ""), ("modules/own/files/a", ""), ("modules/own/spec/a", "")]);
    let shared = site.home.write("shared/init.pp", "");
    for harmless in ["modules/own/files/link", "modules/own/spec/link", "link"] {
        symlink(&shared, site.repo().join(harmless)).unwrap();
    }
    apply(&site).exits(0);
    symlink("../../shared", site.repo().join("modules/app")).unwrap();
    apply(&site).exits(2).says("modules/app is a link to");
}

#[test]
fn what_a_deployment_would_install_must_be_there() {
    let puppetfile = "mod 'puppetlabs/ntp', '1.0.0'\n# mod 'unused'\nmod 'private',\n  git: 'a', install_path: 'data'";
    let site = with_level("path: private/common.yaml").with(&[("Puppetfile", puppetfile)]);
    site.lookup("key", &[]).exits(1).says("data/private (Puppetfile) is not installed");
    apply(&site).exits(2).says("lacks what its Puppetfile names: modules/ntp, data/private\n");
    let site = site.with(&[("data/private/common.yaml", "key: 1")]).with_settings("puppet.exclude = ['modules/ntp']");
    apply(&site).exits(0);

    let site = site.with(&[(".gitmodules", "[submodule \"a\"]\n\tpath = site/app\n[submodule \"b\"]\n\tpath = docs")]);
    fs::create_dir(site.repo().join("docs")).unwrap();
    fs::create_dir_all(site.repo().join("site/app")).unwrap();
    site.lookup("app::port", &[]).exits(1).says("module app (.gitmodules) may hold");
    apply(&site).exits(2).says("lacks what its .gitmodules names: site/app\n");
}

#[test]
fn data_needs_a_hierarchy_that_puppet_reads_in_an_environment() {
    let site = Site::new().with(&[("site.pp", ""), ("hieradata/common.yaml", "key: 1")]);
    site.lookup("key", &[]).exits(1).says("no hiera.yaml that says how to read it");
    apply(&site).exits(2).says("without the data in hieradata/");
    let site = site.with(&[("hiera.yaml", ":backends: [yaml]\n:hierarchy: [common]")]);
    apply(&site).exits(2).says("does not say `version: 5`");
    apply(&site.with_settings("classify.hiera_config = 'typo.yaml'")).exits(2).says("has no typo.yaml");
}

#[test]
fn excluding_a_main_manifest_or_a_fact_that_chooses_data_is_refused() {
    let site = with_level("path: '%{facts.rack}.yaml'").with(&[
        ("manifests/nodes.pp", ""),
        ("site/app/lib/facter/place.rb", "Facter.add(:rack) { setcode { 1 } }"),
        ("site/app/lib/facter/unused.rb", "Facter.add(:unused) { setcode { 1 } }"),
    ]);
    site.home.write_settings("puppet.exclude = ['manifests/nodes.pp']");
    apply(&site).exits(2).says("manifests/nodes.pp is not shipped, but is part of the main manifest");
    site.home.write_settings("puppet.exclude = ['**/*.rb']");
    apply(&site).exits(2).says("place.rb is not shipped, but may set `rack`");
    site.home.write_settings("puppet.exclude = ['**/unused.rb', 'data']");
    apply(&site).exits(0).says("fails before any change: data/common.yaml");
}

#[test]
fn modules_are_found_where_a_node_finds_them() {
    let site = site(&[("Puppetfile", "moduledir 'vendor'\nmod 'a-fetched'")]);
    for module in ["modules/app", "site/app", ".modules/bolted", "vendor/fetched"] {
        let name = module.rsplit('/').next().unwrap();
        site.home.write(&format!("production/{module}/hiera.yaml"), "version: 5");
        site.home.write(&format!("production/{module}/data/common.yaml"), format!("{name}::key: {module}"));
    }
    for (key, module) in
        [("app::key", "modules/app"), ("bolted::key", ".modules/bolted"), ("fetched::key", "vendor/fetched")]
    {
        assert_eq!(site.lookup(key, &[]).exits(0).json(), json!(module));
    }
    site.lookup("ntp::key", &[]).exits(1).says("the module ntp is not in the checkout");
    apply(&site).exits(0).says("come from each node's own: $basemodulepath");
}
