//! Export archives, laid out as PuppetDB writes them.

use flate2::Compression;
use flate2::write::GzEncoder;
use pupdeck::demo::fleet::{DemoFleet, Flavour};
use pupdeck::source::snapshot::Snapshot;
use serde_json::{Value, json};

use super::{NOW, ask, rows};
use crate::support::home::Home;

pub type Entries = Vec<(String, Value)>;

/// The first nodes of the test fleet, newest report first.
pub fn export(nodes: usize) -> Entries {
    let versions = json!({"replace_facts": 5, "replace_catalog": 9, "store_report": 8});
    let metadata = json!({"timestamp": NOW, "command_versions": versions});
    let mut entries = vec![("puppetdb-bak/export-metadata.json".to_owned(), metadata)];
    let fleet = DemoFleet::new(Flavour::Test, nodes, NOW.parse().unwrap());
    for node in fleet.nodes() {
        let runs: Vec<_> = fleet.history(&node).into_iter().flat_map(|streak| streak.runs()).collect();
        let name = &node.certname;
        let latest = *runs.last().unwrap();
        entries.push((format!("puppetdb-bak/catalogs/{name}-1.json"), json!(fleet.catalog(&node, latest))));
        for (number, &run) in runs.iter().rev().enumerate() {
            entries.push((
                format!("puppetdb-bak/reports/{name}-{number}.json"),
                json!(fleet.transcript(&node, run).report),
            ));
        }
        entries.push((format!("puppetdb-bak/facts/{name}.json"), json!(fleet.facts(&node, Some(latest)))));
    }
    entries
}

pub fn pack(entries: &Entries) -> Vec<u8> {
    pack_texts(entries.iter().map(|(name, value)| (name.as_str(), format!("{value:#}").into_bytes())))
}

fn header(name: &str, size: u64) -> tar::Header {
    let mut header = tar::Header::new_gnu();
    // `set_path` refuses the names that some of these tests need.
    header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
    header.set_size(size);
    header.set_cksum();
    header
}

fn pack_texts<'a>(entries: impl Iterator<Item = (&'a str, Vec<u8>)>) -> Vec<u8> {
    let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
    for (name, text) in entries {
        archive.append(&header(name, text.len() as u64), text.as_slice()).unwrap();
    }
    archive.into_inner().unwrap().finish().unwrap()
}

#[test]
fn an_archive_opens_as_of_its_export() {
    let home = Home::new();
    home.write("export.tgz", pack(&export(12)));
    let failed =
        ["--snapshot", "export.tgz", "--status", "failed", "--format", "names", "query", "nodes { order by certname }"];
    assert_eq!(home.run(&failed).exits(0).stdout, "app004.lab.test\nweb004.lab.test\n");
    assert_eq!(rows(&home, "export.tgz", "reports[count()] {}"), json!([{"count": 84}]));
    assert_eq!(
        rows(&home, "export.tgz", "edges[target_title] { certname ~ '^db' and source_title = 'postgresql' }"),
        json!([{"target_title": "/etc/postgresql/postgresql.conf"}])
    );
}

#[test]
fn an_entry_is_never_written_where_its_name_says() {
    let home = Home::new();
    let mut entries = export(2);
    let facts: Vec<_> = entries.iter_mut().filter(|(name, _)| name.contains("/facts/")).collect();
    for (entry, name) in
        facts.into_iter().zip(["../facts/a.json".into(), format!("{}/facts/b.json", home.path().display())])
    {
        entry.0 = name;
    }
    home.write("work/export.tgz", pack(&entries));
    let mut command = home.command(&["--snapshot", "export.tgz", "query", "inventory[count()] {}", "--format", "json"]);
    command.current_dir(home.path().join("work")).env("TMPDIR", home.path().join("work"));
    assert_eq!(crate::support::home::finish(command, "").exits(0).json(), json!([{"count": 2}]));
    assert_eq!(walkdir::WalkDir::new(home.path()).into_iter().count(), 3, "the home, one folder and the archive");
}

#[test]
fn bad_archives_are_named_with_their_fault() {
    let home = Home::new();
    let good = export(1);
    let with = |index: usize, change: &dyn Fn(&mut Value)| {
        let mut entries = good.clone();
        change(&mut entries[index].1);
        pack(&entries)
    };
    let whole = pack(&good);
    let mut huge = GzEncoder::new(Vec::new(), Compression::fast());
    std::io::Write::write_all(&mut huge, header("facts/a.json", 1 << 30).as_bytes()).unwrap();
    let nested = (0..200).fold(json!(1), |inner, _| json!([inner]));
    for (content, fault) in [
        (pack(&good[..1].to_vec()), "holds no facts, catalogs or reports"),
        (pack(&good[1..].to_vec()), "has no export-metadata.json"),
        (whole[..whole.len() / 2].to_vec(), "bad.tgz is damaged"),
        (whole[..whole.len() - 4].to_vec(), "bad.tgz is damaged"),
        (huge.finish().unwrap(), "larger than the limit of 128.00 MiB"),
        (with(0, &|metadata| metadata["command_versions"]["store_report"] = json!(9)), "store_report has version 9"),
        (with(1, &|catalog| catalog["certname"] = json!(7)), "catalogs/web001.lab.test-1.json"),
        (with(1, &|catalog| catalog["resources"] = json!([{}])), "missing field `type`"),
        (with(good.len() - 1, &|facts| facts["values"]["deep"] = nested.clone()), "recursion limit"),
    ] {
        home.write("bad.tgz", content);
        ask(&home, "bad.tgz", "nodes {}").exits(2).says(fault);
    }
}

#[test]
fn no_change_to_an_entry_panics() {
    let home = Home::new();
    let entries = export(1);
    let mut dice = fastrand::Rng::with_seed(9);
    let mut opened = 0;
    for _ in 0..60 {
        let victim = dice.usize(..entries.len());
        let texts = entries.iter().enumerate().map(|(index, (name, value))| {
            let mut text = value.to_string().into_bytes();
            if index == victim {
                let place = dice.usize(..text.len());
                text[place] = dice.choice(*b"\"{}[],:0-e\\\xff").unwrap();
            }
            (name.as_str(), text)
        });
        opened += usize::from(Snapshot::open(&home.write("fuzzed.tgz", pack_texts(texts))).is_ok());
    }
    assert!((1..60).contains(&opened), "{opened}");
}
