//! Intended classes against the catalogs that Puppet really compiles.

use std::process::Command;

use serde_json::{Value, json};

use super::site::{Site, WEB, web_facts};
use crate::support::home::finish;
use crate::support::lab;

const DATA: &str = "everywhere: [p::sorted]\nhere: [p::added]\nby_hiera: [p::by_hiera]\np::switch::on: true";

/// Every way to declare a class. Those called `never` are in branches that are not taken.
const SITE: &str = r#"
    $all = lookup('everywhere') + lookup('here')
    include $all.sort
    include p::plain, 'p::quoted', [p::listed, ['::p::nested']]
    include(Class['p::reference'])
    ['p::method'].include
    hiera_include('by_hiera')
    class { 'p::resource': }
    class { ['p::first', 'p::second']: ; 'p::third': }
    class { 'p::before': } -> class { 'p::after': }
    create_resources('class', { 'p::created' => {} })
    Resource['class'] { 'p::typed': }
    ['x', 'y'].each |$name| { include "p::each_${name}" }
    $switches = { 'p::wanted' => true, 'p::never' => false }
    $switches.filter |$class, $on| { $on }.keys.include
    if $facts['role'] == 'WEB' { include p::if_web } elsif true { include p::never } else { include p::never }
    unless $facts['role'] =~ /^db/ { include p::not_db }
    case $facts['role'] { 'db': { include p::never } /^w.b$/: { include p::case_eb } default: { include p::never } }
    include $facts['role'] ? { 'web' => 'p::selected', default => 'p::never' }
    include p::child, p::switch
    p::wrapper { 'wrapped': }
    p::helper()
    node /^web\d+/ { $tier = 'node' include "p::${tier}_block" }
    node default { include p::never }
"#;
const EMPTY_CLASSES: &str = "sorted added by_hiera plain quoted listed nested reference method resource first second \
    third before after created typed each_x each_y wanted never if_web not_db case_eb selected parent contained required \
    switched wrapped by_function node_block";

fn write_modules(site: &Site) {
    let write = |path: String, code: String| site.home.write(&format!("production/modules/p/{path}.pp"), code);
    for name in EMPTY_CLASSES.split(' ') {
        write(format!("manifests/{name}"), format!("class p::{name} {{}}"));
    }
    for (path, code) in [
        ("manifests/child", "class p::child inherits p::parent { contain p::contained require p::required }"),
        (
            "manifests/switch",
            "class p::switch ($on = false) { if $on { include p::switched } else { include p::never } }",
        ),
        ("manifests/wrapper", "define p::wrapper () { include \"p::${title}\" }"),
        ("functions/helper", "function p::helper() { include p::by_function }"),
    ] {
        write(path.into(), code.into());
    }
}

fn compiled_classes(site: &Site) -> Vec<String> {
    lab::require();
    let mut command = Command::new("/usr/bin/puppet");
    command.env("FACTER_role", "web").args(["apply", "--certname", WEB, "--write-catalog-summary"]);
    for (flag, folder) in
        [("--confdir", "conf"), ("--vardir", "var"), ("--publicdir", "var"), ("--environmentpath", "")]
    {
        command.arg(flag).arg(site.home.path().join(folder));
    }
    command.arg(site.repo().join("manifests/site.pp"));
    finish(command, "").exits(0);
    let listed = std::fs::read_to_string(site.home.path().join("var/state/classes.txt")).unwrap();
    let mut classes: Vec<String> = listed.lines().filter(|class| class.starts_with("p::")).map(Into::into).collect();
    classes.sort();
    classes
}

fn site_with(catalog: &[&str]) -> Site {
    let site = Site::of(&[(WEB, web_facts(), catalog)]).with_data(DATA).with(&[("manifests/site.pp", SITE)]);
    write_modules(&site);
    site.with_settings("[classify]\nsite_modules = ['p']")
}

#[test]
fn every_form_of_declaration_gives_the_classes_that_puppet_compiles() {
    let compiled = compiled_classes(&site_with(&[]));
    assert_eq!(compiled.len(), EMPTY_CLASSES.split(' ').count() + 1);
    let catalog: Vec<&str> = compiled.iter().map(String::as_str).collect();
    let verdict = |catalog: &[&str]| -> Value {
        site_with(catalog).run(&["classes", "--format", "json"]).exits(0).json()[0].take()
    };
    let row = verdict(&catalog);
    assert_eq!((&row["state"], &row["intended"]), (&json!("agrees"), &json!(compiled)), "{row}");
    let row = verdict(&[&catalog[1..], &["p::never"]].concat());
    assert_eq!(json!([row["state"], row["missing"], row["extra"]]), json!(["differs", [catalog[0]], ["p::never"]]));
}
