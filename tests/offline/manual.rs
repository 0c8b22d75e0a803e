//! The settings reference names the keys that the code accepts, and the manual's links lead somewhere.
//!
//! The manual's examples are checked in `connect/examples.rs`.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use pupdeck::config::SettingsFile;
use walkdir::WalkDir;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// These are taken out of the file before serde sees it, so no complaint lists them. Each has a line that sets it.
const TOP_LEVEL_KEYS: [(&str, &str); 6] = [
    ("default_context", "default_context = 'a'\n[contexts.a]"),
    ("contexts.NAME", "[contexts.a]"),
    ("colour", "colour = 'red'"),
    ("color", "color = 'red'"),
    ("read_only", "read_only = true"),
    ("protected", "protected = true"),
];

/// Tables that hold one of several keys. Serde calls those variants, as it does the words of a key such as `merge`.
const ONE_OF_TABLES: [&str; 1] = ["classify.external"];

fn complaint(settings: &str) -> Option<String> {
    SettingsFile::parse(settings, Path::new("config.toml")).err().map(|problem| problem.cause)
}

/// The keys that the code offers in place of an unknown one. Empty if `table` is not a table with fixed keys.
fn keys_of(table: &str) -> Vec<String> {
    let heading = if table.is_empty() { String::new() } else { format!("[{table}]\n") };
    let cause = complaint(&format!("{heading}no_such_key = 1")).unwrap_or_default();
    let kind = if ONE_OF_TABLES.contains(&table) { "variant" } else { "field" };
    let Some((_, expected)) = cause.split_once(&format!("unknown {kind} `no_such_key`")) else { return Vec::new() };
    expected.split('`').skip(1).step_by(2).map(String::from).collect()
}

/// The dotted path of every setting at or below `path`. `NAME` stands for a key that the user chooses.
fn accepted_keys(path: &str) -> Vec<String> {
    for table in [path.to_owned(), format!("{path}.NAME")] {
        let keys = keys_of(&table);
        if !keys.is_empty() {
            return keys.iter().flat_map(|key| accepted_keys(&format!("{table}.{key}"))).collect();
        }
    }
    vec![path.to_owned()]
}

/// The first cell of each row, behind the section that its heading names.
fn documented_keys() -> BTreeSet<String> {
    let mut keys = BTreeSet::new();
    let mut prefix = String::new();
    for line in include_str!("../../docs/reference/settings.md").lines() {
        if let Some(heading) = line.strip_prefix("## ") {
            let section = heading.strip_prefix("`[").and_then(|rest| rest.strip_suffix("]`"));
            prefix = section.map(|section| format!("{section}.")).unwrap_or_default();
        } else if let Some((key, _)) = line.strip_prefix("| `").and_then(|rest| rest.split_once('`')) {
            keys.insert(format!("{prefix}{key}"));
        }
    }
    keys
}

#[test]
fn the_settings_reference_has_every_key_and_no_other() {
    let mut accepted: BTreeSet<String> = keys_of("").iter().flat_map(|section| accepted_keys(section)).collect();
    for (key, settings) in TOP_LEVEL_KEYS {
        assert_eq!(complaint(settings), None, "{key}");
        accepted.insert(key.to_owned());
    }
    let documented = documented_keys();
    let missing: Vec<_> = accepted.difference(&documented).collect();
    let refused: Vec<_> = documented.difference(&accepted).collect();
    assert!(
        missing.is_empty() && refused.is_empty(),
        "docs/reference/settings.md lacks {missing:?}, and has {refused:?}, which the code does not accept"
    );
}

fn is_page(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "md")
}

fn pages() -> Vec<PathBuf> {
    let files = WalkDir::new(Path::new(ROOT).join("docs")).into_iter().map(|entry| entry.unwrap().into_path());
    files.filter(|path| is_page(path)).chain([Path::new(ROOT).join("README.md")]).collect()
}

/// A page without its fenced blocks.
fn prose(page: &Path) -> String {
    fs::read_to_string(page).unwrap().split("```").step_by(2).collect()
}

/// The targets of a page's links and pictures, apart from other sites.
fn links(page: &Path) -> Vec<String> {
    let text = prose(page);
    let targets = text.split("](").skip(1).filter_map(|rest| rest.split_once(')')).map(|(target, _)| target);
    targets.filter(|target| !target.contains("://")).map(String::from).collect()
}

/// The anchor that GitHub gives a heading.
fn anchor_of(heading: &str) -> String {
    let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
    words.chars().filter(|&c| c.is_alphanumeric() || c == '-' || c == '_').collect()
}

fn resolves(page: &Path, link: &str) -> bool {
    let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
    let target = if file.is_empty() { page.to_path_buf() } else { page.parent().unwrap().join(file) };
    if anchor.is_empty() || !target.exists() {
        return target.exists();
    }
    is_page(&target) && prose(&target).lines().any(|line| line.starts_with('#') && anchor_of(line) == anchor)
}

#[test]
fn links_and_anchors_resolve() {
    let readme = Path::new(ROOT).join("README.md");
    assert!(!links(&readme).is_empty());
    assert!(!resolves(&readme, "docs/no-such-page.md") && !resolves(&readme, "docs/runs.md#no-such-heading"));

    let mut broken = Vec::new();
    for page in pages() {
        for link in links(&page).into_iter().filter(|link| !resolves(&page, link)) {
            broken.push(format!("{}: {link}", page.strip_prefix(ROOT).unwrap().display()));
        }
    }
    assert!(broken.is_empty(), "these links lead nowhere:\n{}", broken.join("\n"));
}
