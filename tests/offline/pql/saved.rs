use std::fs;

use pupdeck::config::saved_queries::{QueryHistory, SavedQueries, SavedQuery, read_presets};

use crate::support::home::Home;

const SAVED: &str = include_str!("../../fixtures/pql/queries-v1.toml");
pub const PRESETS: &str = include_str!("../../fixtures/pql/presets.yaml");

fn query(name: &str, text: &str) -> SavedQuery {
    SavedQuery { name: name.into(), query: text.into(), ..SavedQuery::default() }
}

#[test]
fn version_1_files_open_and_change() {
    let home = Home::new();
    home.write("queries.toml", SAVED);
    home.write("query-history.toml", include_str!("../../fixtures/pql/query-history-v1.toml"));
    let saved = SavedQueries::in_folder(home.path());
    let history = QueryHistory::in_folder(home.path());
    assert!(saved.list().unwrap()[1].json);

    saved.save(query("environments", "environments {\n  name = \"'\\\\\" }")).unwrap();
    saved.delete("DEBIAN WEB").unwrap();
    let kept = SavedQuery {
        description: "Every environment".into(),
        ..query("environments", "environments {\n  name = \"'\\\\\" }")
    };
    assert_eq!(saved.list().unwrap(), [kept]);

    history.add("environments {}").unwrap();
    assert_eq!(history.list().unwrap(), ["environments {}", "nodes[count()] {}"]);
}

const COMMENTED: &str = r#"# My queries
version = 1

# Ask Ada first
[[saved]]
name = "a"
# Slow
query = "nodes {}"  # all of them

# Audits

# Weekly
[[saved]]
name = "b"
query = 'facts {}'
# The end
"#;

#[test]
fn saving_keeps_every_comment() {
    let home = Home::new();
    let path = home.write("queries.toml", COMMENTED);
    let saved = SavedQueries::in_folder(home.path());
    saved.save(query("a", "edges {}")).unwrap();
    saved.save(query("c", "events {}")).unwrap();
    let added = "\n[[saved]]\nname = \"c\"\nquery = \"events {}\"\n";
    assert_eq!(fs::read_to_string(&path).unwrap(), COMMENTED.replace("nodes {}", "edges {}") + added);
}

#[test]
fn deleting_takes_only_the_entrys_own_comments() {
    let home = Home::new();
    let path = home.write("queries.toml", COMMENTED);
    let saved = SavedQueries::in_folder(home.path());
    saved.delete("a").unwrap();
    let from_audits = &COMMENTED[COMMENTED.find("# Audits").unwrap()..];
    assert_eq!(fs::read_to_string(&path).unwrap(), format!("# My queries\nversion = 1\n\n{from_audits}"));
    saved.delete("b").unwrap();
    assert_eq!(fs::read_to_string(&path).unwrap(), "# My queries\nversion = 1\n\n# Audits\n# The end\n");
}

#[test]
fn a_file_begun_by_hand_gains_its_version() {
    let home = Home::new();
    let path = home.write("queries.toml", "\u{feff}# Mine\r\n");
    let saved = SavedQueries::in_folder(home.path());
    assert_eq!(saved.list().unwrap(), []);
    saved.save(query("a", "nodes {}")).unwrap();
    let expected = "version = 1\n# Mine\n\n[[saved]]\nname = \"a\"\nquery = \"nodes {}\"\n";
    assert_eq!(fs::read_to_string(path).unwrap(), expected);
}

#[test]
fn a_newer_or_damaged_file_is_named_and_left_alone() {
    for (content, cause) in [
        ("version = 2\nfolders = []\n", "has version 2"),
        ("version = 1\n[[saved]\n", "line 2"),
        ("saved = [{ name = 'b', query = 'facts {}' }]\n", "`saved` is written as a list"),
    ] {
        let home = Home::new();
        let path = home.write("queries.toml", content);
        let problem = SavedQueries::in_folder(home.path()).save(query("a", "nodes {}")).unwrap_err();
        assert!(problem.cause.contains(cause), "{problem}");
        assert_eq!(fs::read_to_string(path).unwrap(), content);
    }
}

#[test]
fn consoles_that_save_at_once_lose_nothing() {
    let home = Home::new();
    let saved = SavedQueries::in_folder(&home.path().join("new"));
    std::thread::scope(|threads| {
        for number in 0..8 {
            let saved = &saved;
            threads.spawn(move || saved.save(query(&number.to_string(), "nodes {}")).unwrap());
        }
    });
    assert_eq!(saved.list().unwrap().len(), 8);
}

#[test]
fn puppetboard_presets_load_however_they_were_saved() {
    let expected = [
        "Nodes by stage: nodes[facts_environment, count()] {\n  group by facts_environment\n}",
        r#"2024: nodes { certname in inventory[certname] { facts.kernel = "Linux" } and !(report_timestamp is null) }"#,
        r#"Stopped services: resources[certname, title] { parameters.ensure = "stopped" }"#,
        "line 15: it has no name",
        "Paths: fact_paths {}",
        r#"Reports of databases: reports { certname in facts[certname] { value in ["db", "pg"] } }"#,
    ];
    for text in [PRESETS.into(), format!("\u{feff}--- {}\r\n", PRESETS.replace('\n', "\r\n"))] {
        let home = Home::new();
        let presets = read_presets(&home.write("presets.yaml", text)).unwrap();
        let read = presets.into_iter().map(|preset| match preset {
            Ok(preset) => format!("{}: {}", preset.name, preset.query),
            Err(problem) => problem.cause.rsplit(", ").next().unwrap().into(),
        });
        assert_eq!(read.collect::<Vec<_>>(), expected);
    }
}

#[test]
fn an_odd_preset_does_not_hide_the_others() {
    let text = "- just words\n- Name: a\n  Query: ['=', certname, x]\n  endpoint: Nodes\n  raw_json: yes\n";
    let presets = read_presets(&Home::new().write("presets.yaml", text)).unwrap();
    assert!(presets[0].as_ref().unwrap_err().cause.ends_with("line 1: it has no name"));
    assert_eq!(presets[1], Ok(SavedQuery { json: true, ..query("a", r#"nodes { certname = "x" }"#) }));
}

#[test]
fn presets_that_are_no_list_are_named() {
    let home = Home::new();
    assert!(read_presets(&home.write("map.yaml", "name: a\n")).unwrap_err().cause.ends_with("map.yaml is not a list"));
    assert!(read_presets(&home.write("empty.yaml", "# none yet\n")).unwrap().is_empty());
    let problem = read_presets(&home.write("bad.yaml", "- name: a\n  query: [\n")).unwrap_err();
    assert!(problem.cause.contains("bad.yaml") && problem.cause.contains("line"), "{problem}");
}

#[test]
fn no_json_form_makes_its_reader_panic() {
    const WORDS: &str = "and or not in = ~> null? extract from select_facts array function count group_by order_by \
        limit subquery fact nodes certname facts.a";
    fn form(rng: &mut fastrand::Rng, depth: u8) -> serde_json::Value {
        match rng.u8(..8) {
            0 => rng.choice([serde_json::Value::Null, true.into(), (-1).into()]).unwrap(),
            1..4 if depth > 0 => (0..rng.u8(..4)).map(|_| form(rng, depth - 1)).collect(),
            _ => rng.choice(WORDS.split(' ').collect::<Vec<_>>()).unwrap().into(),
        }
    }
    let mut rng = fastrand::Rng::with_seed(4);
    let read =
        (0..20_000).filter_map(|_| pupdeck::pql::from_json_form(pupdeck::pql::Entity::Nodes, &form(&mut rng, 4)));
    assert!(read.filter(|query| query.filter.is_some() && pupdeck::pql::parse(&query.to_string()).is_ok()).count() > 0);
}
