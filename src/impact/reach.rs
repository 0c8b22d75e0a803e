//! Which nodes a changed file can reach, as far as that is certain without compiling.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use globset::{GlobSet, GlobSetBuilder};
use regex::Regex;

use super::Revisions;
use crate::classify::NodeToClassify;

/// Files that no compile reads unless the code names them, at the root and in a module.
const UNREAD: [&str; 4] = [
    "{README*,CHANGELOG*,LICENSE*,*.md,Gemfile,Rakefile,.gitignore,.gitlab-ci.yml}",
    "{.github,docs,spec}/**",
    "{plans,tasks}/**",
    "examples/**",
];

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is fixed")
}

pub struct Reach<'a> {
    revisions: &'a Revisions,
    data_files: HashSet<Arc<str>>,
    classes: HashSet<String>,
    /// Some changed file is neither of those.
    is_everywhere: bool,
}

impl<'a> Reach<'a> {
    pub fn of(revisions: &'a Revisions) -> Self {
        let mut reach = Self { revisions, data_files: HashSet::new(), classes: HashSet::new(), is_everywhere: false };
        let data_files = plain_data_files(revisions);
        let has_links = revisions
            .both()
            .iter()
            .any(|side| side.files.ids.keys().any(|name| side.checkout.root.join(name).is_symlink()));
        let mut is_named = HashMap::new();
        for path in &revisions.changed {
            let in_module = below_module(revisions, path);
            let first = in_module.unwrap_or(path).iter().next().unwrap_or_default();
            if is_unread(in_module.unwrap_or(path))
                && !*is_named.entry(first).or_insert_with(|| may_be_named(revisions, &first.to_string_lossy()))
            {
                continue;
            }
            let name: Arc<str> = path.to_string_lossy().into();
            let classes =
                in_module.filter(|path| path.starts_with("manifests")).and_then(|_| only_classes(revisions, path));
            match classes {
                _ if has_links => reach.is_everywhere = true,
                Some(classes) => reach.classes.extend(classes),
                None if in_module.is_none() && data_files.contains(&name) => _ = reach.data_files.insert(name),
                None => reach.is_everywhere = true,
            }
        }
        reach
    }

    pub fn may_reach(&self, node: &NodeToClassify) -> bool {
        self.is_everywhere || self.may_read_data(node) || self.may_have_class(node)
    }

    fn may_read_data(&self, node: &NodeToClassify) -> bool {
        let files =
            self.revisions.both().into_iter().map(|side| side.classifier.as_ref().ok()?.data_files_of(node).ok()?);
        let has_one = |files: Vec<Arc<str>>| files.iter().any(|file| self.data_files.contains(file));
        !self.data_files.is_empty() && files.into_iter().any(|files| files.is_none_or(has_one))
    }

    /// A node that has none of them before the change runs the same code after it.
    fn may_have_class(&self, node: &NodeToClassify) -> bool {
        let intent = || self.revisions.from.classifier.as_ref().ok()?.intent(node).ok();
        !self.classes.is_empty()
            && intent().is_none_or(|intent| {
                let is_certain =
                    intent.remarks.unknown.is_empty() && intent.unfollowed.is_none() && intent.absent.is_none();
                !is_certain || intent.classes.iter().any(|row| self.classes.contains(&*row.class))
            })
    }
}

fn is_unread(path: &Path) -> bool {
    static GLOBS: LazyLock<GlobSet> = LazyLock::new(|| {
        let mut globs = GlobSetBuilder::new();
        for glob in UNREAD {
            globs.add(globset::GlobBuilder::new(glob).literal_separator(true).build().expect("the glob is fixed"));
        }
        globs.build().expect("the globs are fixed")
    });
    GLOBS.is_match(path)
}

/// Whether some code or setting holds the `first` part of a path, as `file('app/../docs/motd')` does.
fn may_be_named(revisions: &Revisions, first: &str) -> bool {
    let named = pattern(&format!(r#"(?m)^[^#\n]*(['"/=]|: )\s*{}(['"/:]|$)"#, regex::escape(first)));
    let is_code = |name: &&PathBuf| {
        let is_read = !is_unread(below_module(revisions, name).unwrap_or(name));
        let has_ending = name.extension().is_some_and(|it| ["pp", "epp", "erb", "conf"].iter().any(|kind| it == *kind));
        is_read && (has_ending || name.ends_with("hiera.yaml"))
    };
    revisions
        .both()
        .iter()
        .any(|side| side.files.ids.keys().filter(is_code).any(|name| named.is_match(&side.text_of(name))))
}

/// The rest of a path that is inside a module.
fn below_module<'p>(revisions: &Revisions, path: &'p Path) -> Option<&'p Path> {
    let mut folders = revisions.both().into_iter().flat_map(|side| &side.checkout.module_folders);
    let mut parts = folders.find_map(|folder| path.strip_prefix(folder.path()).ok())?.components();
    parts.next().map(|_| parts.as_path())
}

/// The classes of a manifest that both sides have, unless it defines anything else.
fn only_classes(revisions: &Revisions, path: &Path) -> Option<Vec<String>> {
    static DEFINITION: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?m)^[^#\n]*?\b(class|define|function|node)\s+([\w:]+)"));
    let mut classes = Vec::new();
    for side in revisions.both() {
        let code = side.text_of(path);
        let found: Vec<_> = DEFINITION.captures_iter(&code).collect();
        if found.is_empty() || found.iter().any(|definition| &definition[1] != "class") {
            return None;
        }
        classes.extend(found.iter().map(|definition| definition[2].to_lowercase()));
    }
    // With `by` set, the fast resolver leaves some of a node's classes out.
    let is_site_known = revisions.from.classifier.as_ref().is_ok_and(|it| it.settings.by.is_none());
    is_site_known.then_some(classes)
}

/// The data files that only Hiera reads, by paths that the node alone decides.
fn plain_data_files(revisions: &Revisions) -> HashSet<Arc<str>> {
    // A class can give a plain variable a value of its own.
    static PLAIN_VARIABLE: LazyLock<Regex> = LazyLock::new(|| pattern(r"%\{\s*(\w+)"));
    static READS_FILES: LazyLock<Regex> = LazyLock::new(|| pattern(r"\b(load|parse)_?(yaml|json)\b"));
    const FIXED: [&str; 6] = ["facts", "trusted", "server_facts", "environment", "clientcert", "fqdn"];
    let mut files = HashSet::new();
    for side in revisions.both() {
        let (Ok(classifier), Some(hierarchy)) = (&side.classifier, &side.checkout.hierarchy) else {
            return HashSet::new();
        };
        let text = hierarchy.portable_text();
        let mut manifests = side.files.ids.keys().filter(|name| name.extension().is_some_and(|it| it == "pp"));
        if PLAIN_VARIABLE.captures_iter(&text).any(|variable| !FIXED.contains(&&variable[1]))
            || classifier.settings.global_hiera_config.is_some()
            || manifests.any(|name| READS_FILES.is_match(&side.text_of(name)))
        {
            return HashSet::new();
        }
        files.extend(classifier.repo.data_files());
    }
    files
}
