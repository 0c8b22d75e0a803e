//! pupdeck's PQL against a real PuppetDB.

#[path = "../../offline/pql/generated.rs"]
mod generated;
mod orderings;

use std::collections::BTreeSet;
use std::process::Command;

use jiff::SignedDuration;
use pupdeck::model::{Node, Status};
use pupdeck::pql::builder::{BuilderRow, FilterBuilder};
use pupdeck::pql::{self, Cutoff, Path, Scope};
use serde_json::{Value, json};
use strum::VariantArray;

use crate::support::home::finish;
use crate::support::lab::{self, PUPPETDB, SCRATCH_PUPPETDB};
use crate::support::terminal::{ENTER, Terminal};

type Names = BTreeSet<String>;

fn certnames(rows: &[Value]) -> Names {
    rows.iter().map(|row| row["certname"].as_str().unwrap().into()).collect()
}

/// The rows for a query in either form, or else the server's complaint.
fn ask(query: impl Into<Value>) -> Result<Vec<Value>, String> {
    lab::require();
    let mut curl = Command::new("curl");
    let query = query.into();
    curl.args(["--silent", "--fail-with-body", "--noproxy", "*", "--json", "@-", &format!("{PUPPETDB}/pdb/query/v4")]);
    let ended = finish(curl, &json!({"query": query}).to_string());
    match ended.code {
        Some(22) => Err(format!("{query}: {}", ended.stdout)),
        _ => Ok(serde_json::from_value(ended.exits(0).json()).unwrap()),
    }
}

fn names(scope: &Scope) -> Names {
    certnames(&ask(pql::request_form(&scope.certnames())).unwrap())
}

fn selected(url: &str, selectors: &[&str]) -> Names {
    let listed = lab::home(url, "").run(&[&["nodes", "--format", "names"], selectors].concat()).exits(0);
    listed.stdout.lines().map(String::from).collect()
}

#[test]
fn both_printed_forms_get_the_answer_that_the_typed_text_gets() {
    let rows = |query: Value| {
        let mut rows: Vec<String> = ask(query).unwrap().iter().map(Value::to_string).collect();
        rows.sort();
        rows
    };
    for text in generated::cases().accepted {
        let query = pql::parse(&text).unwrap();
        let expected = rows(text.as_str().into());
        assert_eq!(rows(query.to_string().into()), expected, "{text}");
        assert_eq!(rows(pql::to_json_form(&query)), expected, "{text}");
    }
}

#[test]
fn long_lists_chains_and_strings_do_not_choke_the_server() {
    let everything = names(&Scope::default());
    let strangers = (0..10_000).map(|number| format!("stranger{number}.example.com"));
    assert_eq!(names(&Scope::of_names(strangers.chain(everything.clone()))), everything);

    let chain = (0..40).map(|wave| format!("facts.patch_wave = {wave}")).collect::<Vec<_>>().join(" or ");
    assert_eq!(names(&Scope::parse(&chain).unwrap()), names(&Scope::parse("facts.patch_wave >= 0").unwrap()));
    assert_eq!(names(&Scope::parse(&format!("certname != '{}'", "x".repeat(3_000))).unwrap()), everything);
}

#[test]
fn what_pupdeck_refuses_the_server_fails_on() {
    for [text, ..] in generated::cases().refused {
        assert!(ask(text.as_str()).is_err(), "{text}");
    }
}

#[test]
fn the_server_answers_any_rows_as_and_or_and_not_say() {
    let mut rng = fastrand::Rng::with_seed(5);
    let site = generated::site();
    let everything = names(&Scope::default());
    let alone = |row: &BuilderRow| {
        let passing = names(&FilterBuilder { rows: vec![BuilderRow::new(row.test.clone())] }.scope(&site).unwrap());
        if row.is_negated { &everything - &passing } else { passing }
    };
    for _ in 0..60 {
        let builder = generated::builder(&mut rng, &site);
        let groups = builder.groups().map(|group| group.iter().flat_map(alone).collect::<Names>());
        let expected = groups.fold(everything.clone(), |kept, group| &kept & &group);
        let scope = builder.scope(&site).unwrap();
        assert_eq!(names(&scope), expected, "{scope}");
    }
}

#[test]
fn statuses_agree_with_the_node_model_at_any_cut_off() {
    let rows = lab::query(PUPPETDB, &format!("nodes[{}] {{}}", Node::FIELDS));
    let nodes: Vec<Node> = serde_json::from_value(rows.into()).unwrap();
    let reported = nodes.iter().find_map(|node| node.report_timestamp).unwrap();
    let after = SignedDuration::from_hours(2);
    for now in [reported, reported + after, reported + after + SignedDuration::from_micros(1)] {
        for &status in Status::VARIANTS {
            let expected =
                nodes.iter().filter(|node| node.status(now, after) == status).map(|node| node.certname.clone());
            assert_eq!(names(&Scope::status(status, Cutoff::at(now, after))), expected.collect(), "{status} at {now}");
        }
    }
}

#[test]
fn any_facts_value_selects_its_own_node() {
    let rows = lab::query(PUPPETDB, "inventory[facts] { certname = \"app001.lab.test\" }");
    for (name, value) in rows[0]["facts"].as_object().unwrap() {
        assert!(names(&Scope::fact(&Path::keys([name]), value).unwrap()).contains("app001.lab.test"), "{name}");
    }
    let eight = |value| names(&Scope::fact(&Path::keys(["eight"]), &value).unwrap());
    assert_eq!(
        (eight(json!("8")), eight(json!(8))),
        (["app001.lab.test".into()].into(), ["db001.lab.test".into()].into())
    );
}

#[test]
fn selectors_pick_what_the_server_says() {
    let oracle = |query: &str| certnames(&lab::query(PUPPETDB, query));
    assert_eq!(selected(PUPPETDB, &["--fact", "eight=8"]), ["app001.lab.test".into(), "db001.lab.test".into()].into());
    let databases = oracle("resources[certname] { type = \"Class\" and title = \"Role::Db\" }");
    assert!(!databases.is_empty());
    assert_eq!(selected(PUPPETDB, &["--class", "::ROLE::db"]), databases);
    for query in [
        "nodes[certname, report_timestamp] { order by report_timestamp desc, certname limit 4 }",
        "nodes[certname] { certname ~ \"^queue\" order by certname limit 3 }",
        "events[certname, count()] { status = \"failure\" group by certname }",
    ] {
        assert_eq!(selected(PUPPETDB, &["-q", query]), oracle(query), "{query}");
    }
}

#[test]
fn the_role_fact_beats_pp_role_and_odd_keys_can_be_selected() {
    let certified = json!({"extensions": {"pp_role": "pql-role"}});
    let nodes = [
        ("pql-fact.test", json!({"role": "pql-role", "odd\". key\\": 1})),
        ("pql-certificate.test", json!({"trusted": certified})),
        ("pql-overridden.test", json!({"role": "other", "trusted": certified})),
    ];
    for (certname, values) in nodes {
        lab::store_facts(certname, "production", &values);
    }
    assert_eq!(
        selected(SCRATCH_PUPPETDB, &["-r", "pql-role"]),
        ["pql-certificate.test".into(), "pql-fact.test".into()].into()
    );
    let odd = Scope::fact(&Path::keys(["odd\". key\\"]), &json!(1)).unwrap();
    assert_eq!(certnames(&lab::query(SCRATCH_PUPPETDB, &odd.certnames().to_string())), ["pql-fact.test".into()].into());
}

#[test]
fn the_builder_offers_the_servers_paths_and_values() {
    let home = lab::home(PUPPETDB, "");
    let mut terminal = Terminal::start(&home.command(&[]), 80, 24);
    terminal.sees("every active node").send("fcontainers").sees("facts.containers  map");
    terminal.send(" 164 h122").sees("▶ facts.containers.pod164.veth122");
    terminal.send("\x15dotted").sees("▶ facts.\"dotted.key\"").send("\x15eight").send(ENTER).send(ENTER);
    terminal.sees("\"8\"  1 node").sees("8    1 node").send("8").sees(" 1 of ").send(ENTER).send(ENTER);
    terminal.sees("scope facts.eight = 8").send("2").sees("db001.lab.test");
    // The server can neither group by this path nor test it for null.
    terminal
        .send("fdasda1 a.b")
        .sees("▶ facts.slashed/key./dev/sda1.\"a.b\"")
        .send(ENTER)
        .send(ENTER)
        .sees("1  1 node");
    terminal.send("\x7fmiss").sees(&format!(" {} of ", names(&Scope::default()).len() - 1));
}
