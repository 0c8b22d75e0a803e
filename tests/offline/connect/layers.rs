//! Imports point only down. The order is that of `src/lib.rs`, where a blank line starts a new layer.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

static CRATE_PATH: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"crate::(\w+|\{[^;]*)").unwrap());

/// Crates, and the one module that may name each.
const CONFINED_CRATES: [(&str, &str); 3] = [("russh", "transport"), ("reqwest", "source"), ("rusqlite", "source")];
const PLAIN_DATA: [&str; 5] = ["problem", "text", "yaml", "model", "pql"];

fn layers(source: &Path) -> Vec<Vec<String>> {
    let module = |line: &str| Some(line.strip_prefix("pub mod ")?.strip_suffix(';')?.to_owned());
    let text = fs::read_to_string(source.join("lib.rs")).unwrap();
    text.split("\n\n").map(|group| group.lines().filter_map(module).collect()).collect()
}

/// What `code`, in the top-level `module`, names but may not.
fn trespasses(layers: &[Vec<String>], module: &str, code: &str) -> Vec<String> {
    let code: Vec<_> = code.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
    let code = code.join("\n");
    let paths = CRATE_PATH.captures_iter(&code).flat_map(|path| path.get(1)).flat_map(|path| path.as_str().split(','));
    let used: Vec<_> = paths.flat_map(|path| path.trim_matches(['{', '}', ' ', '\n']).split("::").next()).collect();
    let above = layers.iter().skip_while(|layer| !layer.iter().any(|name| name == module)).skip(1).flatten();
    let upward = above.map(String::as_str).filter(|name| used.contains(name));

    let confined = CONFINED_CRATES.iter().filter(|(_, home)| *home != module).map(|(name, _)| *name);
    let barred = confined.chain(["tokio", "ratatui"].into_iter().filter(|_| PLAIN_DATA.contains(&module)));
    upward.chain(barred.filter(|name| code.contains(&format!("{name}::")))).map(String::from).collect()
}

#[test]
fn imports_point_only_down() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let layers = layers(&source);
    assert_eq!(
        trespasses(&layers, "pql", "use crate::{text, tui::App};\ntokio::spawn(crate::run::x())"),
        ["run", "tui", "tokio"]
    );

    let mut found = Vec::new();
    for file in walkdir::WalkDir::new(&source).into_iter().flatten().filter(|entry| entry.file_type().is_file()) {
        let path = file.path().strip_prefix(&source).unwrap();
        let module = path.iter().next().unwrap().to_str().unwrap().trim_end_matches(".rs");
        if path.extension().is_some_and(|extension| extension == "rs") {
            let used = trespasses(&layers, module, &fs::read_to_string(file.path()).unwrap());
            found.extend(used.iter().map(|name| format!("{} uses {name}", path.display())));
        }
    }
    assert!(found.is_empty(), "{found:#?}");
}
