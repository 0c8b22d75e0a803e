//! Triage and browsing, on an export archive.

mod browse_checks;
mod console;
mod exports;
mod fleet;
mod large_fleet;
mod list_checks;
mod lists;
mod timeline;
mod triage_checks;
mod upkeep;

use std::path::PathBuf;
use std::sync::LazyLock;

use flate2::{Compression, write::GzEncoder};
use pupdeck::pql::Scope;
use pupdeck::session::{Options, Session};
use pupdeck::source::queries::ScopedSource;
use serde_json::{Value, json};

use self::fleet::Fleet;
use crate::support::home::{Ended, Home};

const LONGEST_TITLE: usize = 1 << 20;

fn fleet() -> &'static Fleet {
    static FLEET: LazyLock<Fleet> = LazyLock::new(|| Fleet::troubled("example.test"));
    &FLEET
}

fn archive(fleet: &Fleet) -> Vec<u8> {
    let mut tar = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
    let mut add = |name: &str, content: &Value| {
        let mut header = tar::Header::new_gnu();
        let text = content.to_string();
        header.set_size(text.len() as u64);
        tar.append_data(&mut header, format!("puppetdb-bak/{name}.json"), text.as_bytes()).unwrap();
    };
    let versions: Value = fleet.commands.iter().map(|command| (command.name, command.version)).collect();
    add("export-metadata", &json!({"timestamp": fleet.now, "command_versions": versions}));
    for (index, command) in fleet.commands.iter().enumerate() {
        let folder = match command.name {
            "replace_facts" => "facts",
            "replace_catalog" => "catalogs",
            _ => "reports",
        };
        add(&format!("{folder}/{index}"), &command.payload);
    }
    tar.into_inner().unwrap().finish().unwrap()
}

/// A home that holds the troubled fleet as `fleet.tar.gz`.
fn home() -> (Home, PathBuf) {
    static ARCHIVE: LazyLock<Vec<u8>> = LazyLock::new(|| archive(fleet()));
    let home = Home::new();
    let path = home.write("fleet.tar.gz", &*ARCHIVE);
    (home, path)
}

async fn scoped() -> ScopedSource {
    static LENS: tokio::sync::OnceCell<ScopedSource> = tokio::sync::OnceCell::const_new();
    let open = async || {
        let (home, path) = home();
        let options = Options { snapshot: Some(path), config: Some(home.write_settings("")), ..Options::default() };
        let session = Session::open(options).unwrap();
        ScopedSource::new(session.source().await.unwrap(), Scope::default(), session.settings())
    };
    LENS.get_or_init(open).await.clone()
}

/// Runs a command on the troubled fleet.
fn pupdeck(settings: &str, args: &[&str]) -> Ended {
    let (home, _) = home();
    home.write_settings(settings);
    home.run(&[&["--snapshot", "fleet.tar.gz"], args].concat())
}

fn failures(settings: &str, args: &[&str]) -> Ended {
    pupdeck(settings, &[&["failures"], args].concat())
}
