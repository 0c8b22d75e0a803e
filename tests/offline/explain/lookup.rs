use serde_json::{Value, json};

use super::site::{DB, Site, WEB, web_facts};

#[test]
fn merges_interpolation_and_module_data_give_the_right_values() {
    let site = Site::new().with_fixture();
    let classifier = site.classifier().unwrap();
    let node = site.subject(WEB);
    let expected = json!({
        "workers": 8,
        "package": "apache2",
        "admins": ["mia"],
        "ports": [22, 80, 443],
        "open_ports": [22, 80, 443],
        "classes": ["profile::base", "profile::backup", "role::web", "profile::debug"],
        "users.'jo.smith'": {"shell": "/bin/zsh", "groups": ["adm", "web"]},
        "users.\"jo.smith\".groups.1": "web",
        "limits": {"files": {"soft": 4096}, "processes": {"soft": 100}},
        "globbed": ["ops", "dev", "a/z.yaml", "a-b.yaml", "a.yaml", "b.yaml"],
        "banner": "web01 (Debian, web) has 8 workers at 100%",
        "nested": {"web_key": "production", "symbol": 1},
        "nothing": null,
        "ntp::servers": ["web.ntp", "debian.pool"],
        "ntp::driftfile": "/var/lib/ntp/drift",
    });
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(classifier.lookup(&node, key, None).unwrap().value.as_ref(), Some(value), "{key}");
    }
    for key in ["absent", "lookup_options", "ports.3", "users.nobody.shell"] {
        assert_eq!(classifier.lookup(&node, key, None).unwrap().value, None, "{key}");
    }
}

#[test]
fn explain_names_each_file_and_line_and_what_was_overridden() {
    let site = Site::new().with_fixture();
    let explained = site.lookup("workers", &["--explain"]).exits(0).json();
    let found = explained["sources"].as_array().unwrap().iter().filter(|source| !source["line"].is_null());
    let found: Value = found.map(|it| json!([it["file"], it["line"], it["result"], it["value"]])).collect();
    let expected = json!([
        ["data/role/web.yaml", 3, "used", 8],
        ["data/os/Debian.json", 3, "overridden", 4],
        ["data/common.yaml", 14, "overridden", 2],
    ]);
    assert_eq!(found, expected);
    let text = site.run(&["lookup", "ports", "--node", WEB, "--explain"]).exits(0).stdout;
    assert!(text.contains("merge: unique, from data/common.yaml:4") && text.contains("no file"), "{text}");
}

#[test]
fn the_command_prints_values_and_says_what_is_wrong() {
    let site = Site::new().with_fixture();
    assert_eq!(site.run(&["lookup", "package", "--node", WEB]).exits(0).stdout, "apache2\n");
    assert_eq!(site.lookup("admins", &["--merge", "unique"]).exits(0).json(), json!(["mia", "root"]));
    assert_eq!(site.run(&["lookup", "package", "--node", DB]).exits(1).says("has no value for package").stdout, "");
    site.run(&["lookup", "workers", "--node", "web01"]).exits(1).says("whole certname");
    site.lookup("workers", &["--merge", "hash"]).exits(2).says("a hash merge cannot take a number");
    site.lookup("workers", &["--sort-merged-arrays"]).exits(2).says("--merge deep");
    site.lookup("users..x", &[]).exits(2).says("not a valid dotted key");
    site.home
        .run(&["--demo", "--control-repo", ".config", "classes"])
        .exits(2)
        .says("cannot open the control repository");
    site.home.run(&["--snapshot", "fleet.tar.gz", "classes"]).exits(2).says("--control-repo");
}

#[test]
fn secrets_stay_hidden_wherever_they_are_interpolated() {
    let site = Site::new().with_data(
        "lookup_options: {pin: {convert_to: Sensitive}}\ndb_password: hunter2\npin: hunter2\n\
         all:\n  url: \"pg://app:%{lookup('db_password')}@db\"\n  pin: \"%{alias('pin')}\"\n  api_token: hunter2\n  \
         sealed: >\n    ENC[PKCS7,aHVu\n    dGVyMg==]\n  kms_secret: ENC[KMS,aHVudGVyMg==]\n  inline: a ENC[aHVu] b\n",
    );
    let expected = json!({
        "url": "pg://app:[masked]@db", "pin": "[masked]", "api_token": "[masked]", "sealed": "[encrypted: PKCS7]",
        "kms_secret": "[encrypted: KMS]", "inline": "a [encrypted: PKCS7] b",
    });
    assert_eq!(site.lookup("all", &[]).exits(0).json(), expected);
    for key in ["all", "all.api_token", "all.url", "db_password"] {
        let explained = site.lookup(key, &["--explain"]).exits(0).stdout;
        assert!(!explained.contains("hunter2") && !explained.contains("aHVu"), "{explained}");
    }
    let shown = site.lookup("all", &["--show-secrets"]).exits(0).json();
    assert_eq!((&shown["url"], &shown["kms_secret"]), (&json!("pg://app:hunter2@db"), &json!("ENC[KMS,aHVudGVyMg==]")));
}

#[test]
fn what_only_puppet_knows_is_reported_and_not_guessed() {
    let hierarchy = "version: 5\nhierarchy:\n- {name: Top, path: 'top/%{::tier}.yaml'}\n- {name: Vault, lookup_key: hiera_vault}\n\
                     - {name: Zone, path: '%{::zone}.yaml'}\n- {name: Common, path: common.yaml}";
    let site = Site::new().with(&[
        ("hiera.yaml", hierarchy),
        ("manifests/site.pp", "$tier = \"${facts['role']}-tier\"\n$zone = site::zone_of($facts['zone'])"),
        ("data/top/web-tier.yaml", "settled: 1\nowner: '%{profile::base::owner}!'\nblank: 'a%{::nowhere}b'"),
        ("data/common.yaml", "below: 2"),
        ("Puppetfile", "mod 'puppetlabs-ntp', '11.0.0'"),
    ]);
    assert_eq!(site.lookup("settled", &[]).exits(0).json(), json!(1));
    assert_eq!(site.lookup("blank", &[]).exits(0).says("no fact or manifest sets $::nowhere").json(), json!("ab"));
    site.lookup("below", &[]).exits(1).says("back end hiera_vault").says("$zone, set at manifests/site.pp:2");
    assert_eq!(
        site.lookup("owner", &[]).exits(1).says("only the compiler knows").json(),
        json!("%{profile::base::owner}!")
    );
    site.lookup("ntp::servers", &[]).exits(1).says("module ntp (Puppetfile) may hold");
}

#[test]
fn a_fact_cannot_lead_out_of_the_data_folder() {
    for (level, role) in
        [("path: '%{facts.role}.yaml'", "../outside"), ("glob: '%{facts.role}.yaml'", "{.,x}./outside")]
    {
        let mut facts = web_facts();
        facts["role"] = role.into();
        let hierarchy = format!("version: 5\nhierarchy: [{{name: Role, {level}}}]");
        let files = [("hiera.yaml", &*hierarchy), ("data/a.yaml", ""), ("outside.yaml", "key: leaked")];
        let ended = Site::of(&[(WEB, facts, &[])]).with(&files).lookup("key", &[]);
        assert_eq!(ended.exits(1).says("out of the data folder").stdout, "");
    }
}

#[test]
fn cycles_bombs_and_values_that_puppet_refuses_name_their_cause() {
    let chain = |count: usize, value: fn(usize) -> String| -> String {
        (0..count)
            .map(|n| format!("{}: {}\n", if n == 0 { "key".into() } else { format!("k{n}") }, value(n + 1)))
            .collect()
    };
    for (data, cause) in [
        ("key: \"%{lookup('b')}\"\nb: [\"%{alias('key')}\"]".into(), "cycle: key > b > key"),
        (chain(40, |n| format!("\"%{{lookup('k{n}')}}%{{lookup('k{n}')}}\"")), "expands to more than"),
        (chain(500, |n| format!("\"%{{alias('k{n}')}}\"")), "nest more deeply"),
        (
            format!(
                "a0: &a0 x\n{}",
                (1..12).map(|n| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9))).collect::<String>()
            ),
            "aliases expand",
        ),
        ("key: \"a %{alias('b')}\"".into(), "common.yaml:1: %{alias('b')} must be the whole string"),
        ("key: 1\nsince: 2024-05-01".into(), "line 2: Puppet reads this unquoted value as a date"),
        ("key:\n  - ::apache".into(), "line 2: Puppet reads this unquoted value as a Ruby symbol"),
        ("lookup_options: {key: {merge: all}}".into(), "\"all\" is not a merge"),
        ("- key".into(), "does not hold a hash"),
    ] {
        let data: String = data;
        Site::new().with_data(&data).lookup("key", &[]).exits(2).says(cause);
    }
}

#[test]
fn files_saved_on_windows_read_the_same() {
    let site = Site::new().with(&[
        ("hiera.yaml", "\u{feff}---\r\nversion: 5\r\n"),
        ("data/common.yaml", "\u{feff}# notes\r\n\r\nkey: |\r\n  a\r\n  b\r\n"),
    ]);
    assert_eq!(site.lookup("key", &[]).exits(0).json(), json!("a\nb\n"));
}

#[test]
fn a_bad_hierarchy_names_its_line() {
    for (hierarchy, cause) in [
        (":backends: [yaml]", "does not say `version: 5`"),
        ("version: 5\nhierarchy:\n- name: A\n  pathz: a.yaml", "line 4: a level has no setting `pathz`"),
        ("version: 5\nhierarchy:\n- name: A\n  path: a\n  glob: b", "line 5: `path` and `glob` exclude each other"),
        (
            "version: 5\nhierarchy:\n- name: A\n  path: \"%{lookup('a')}\"",
            "hiera.yaml:3: %{lookup('a')} calls a function",
        ),
    ] {
        Site::new().with(&[("hiera.yaml", hierarchy)]).lookup("key", &[]).exits(2).says(cause);
    }
}
