//! Imports point only down. The order is that of `src/lib.rs` and `src/tui/screens/mod.rs`, where a blank line starts
//! a new layer.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

static CRATE_PATH: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"crate::(\w+|\{[^;]*)").unwrap());
static SCREENS_PATH: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"screens::(\w+|\{[^;]*)").unwrap());

/// Crates, and the one module that may name each.
const CONFINED_CRATES: [(&str, &str); 4] =
    [("clap", "cli"), ("russh", "transport"), ("reqwest", "source"), ("rusqlite", "source")];
const PLAIN_DATA: [&str; 5] = ["problem", "text", "yaml", "model", "pql"];

/// Each file's path below `folder`, and its text.
fn rust_files(folder: &Path) -> Vec<(PathBuf, String)> {
    let paths = walkdir::WalkDir::new(folder).into_iter().map(|entry| entry.unwrap().into_path());
    let paths = paths.filter(|path| path.extension().is_some_and(|extension| extension == "rs"));
    paths.map(|path| (path.strip_prefix(folder).unwrap().into(), fs::read_to_string(path).unwrap())).collect()
}

/// The first name after each match of `prefix`, or of each path in the braces there.
fn names_after(prefix: &Regex, code: &str) -> Vec<String> {
    let paths = prefix.captures_iter(code).flat_map(|path| path.get(1)).flat_map(|path| path.as_str().split(','));
    paths.flat_map(|path| path.trim_matches(['{', '}', ' ', '\n']).split("::").next()).map(Into::into).collect()
}

fn subjects_used(code: &str) -> Vec<String> {
    names_after(&SCREENS_PATH, code)
}

fn layers(listing: &Path) -> Vec<Vec<String>> {
    let module = |line: &str| Some(line.strip_prefix("pub mod ")?.strip_suffix(';')?.to_owned());
    let text = fs::read_to_string(listing).unwrap();
    text.split("\n\n").map(|group| group.lines().filter_map(module).collect()).collect()
}

/// What `code`, in the top-level `module`, names but may not.
fn trespasses(layers: &[Vec<String>], module: &str, code: &str) -> Vec<String> {
    let code: Vec<_> = code.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
    let code = code.join("\n");
    let used = names_after(&CRATE_PATH, &code);
    let above = layers.iter().skip_while(|layer| !layer.iter().any(|name| name == module)).skip(1).flatten();
    let upward = above.filter(|name| used.contains(name)).map(String::as_str);

    let confined = CONFINED_CRATES.iter().filter(|(_, home)| *home != module).map(|(name, _)| *name);
    let barred = confined.chain(["tokio", "ratatui"].into_iter().filter(|_| PLAIN_DATA.contains(&module)));
    upward.chain(barred.filter(|name| code.contains(&format!("{name}::")))).map(String::from).collect()
}

#[test]
fn imports_point_only_down() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let layers = layers(&source.join("lib.rs"));
    assert_eq!(
        trespasses(&layers, "pql", "use crate::{text, tui::App};\ntokio::spawn(crate::run::x())"),
        ["run", "tui", "tokio"]
    );

    let mut found = Vec::new();
    for (path, code) in rust_files(&source) {
        let module = path.iter().next().unwrap().to_str().unwrap().trim_end_matches(".rs");
        let used = trespasses(&layers, module, &code);
        found.extend(used.iter().map(|name| format!("{} uses {name}", path.display())));
    }
    assert!(found.is_empty(), "{found:#?}");
}

#[test]
fn screens_import_only_from_the_subjects_below_them() {
    let screens = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/tui/screens");
    let layers = layers(&screens.join("mod.rs"));
    assert_eq!(
        subjects_used("use crate::tui::screens::{fleet, runs};\nscreens::query::x()"),
        ["fleet", "runs", "query"]
    );

    let mut found = Vec::new();
    for (level, subjects) in layers.iter().enumerate() {
        let below: Vec<&String> = layers[..level].iter().flatten().collect();
        for subject in subjects {
            for (path, code) in rust_files(&screens.join(subject)) {
                let is_allowed = |used: &String| used == subject || below.contains(&used);
                let upward = subjects_used(&code).into_iter().filter(|used| !is_allowed(used));
                found.extend(upward.map(|used| format!("{subject}/{} uses {used}", path.display())));
                // From a subject's own module, `super` would be a way round this check.
                if path == Path::new("mod.rs") && code.contains("\nuse super::") {
                    found.push(format!("{subject}/mod.rs uses super"));
                }
            }
        }
    }
    assert!(found.is_empty(), "{found:#?}");
}

#[test]
fn no_hint_of_a_remote_script_names_a_flag() {
    let hint_with_flag = Regex::new(r#"fail "[^"]* --[a-z].*"#).unwrap();
    let files = walkdir::WalkDir::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("src")).into_iter().flatten();
    for script in files.filter(|file| file.path().extension().is_some_and(|extension| extension == "sh")) {
        let text = fs::read_to_string(script.path()).unwrap();
        assert_eq!(hint_with_flag.find(&text).map(|hint| hint.as_str()), None, "{}", script.path().display());
    }
}
