//! Just enough of the configuration files to know which hosts they treat alike. In doubt, a host is unique.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::home::{Home, SYSTEM_CONFIG};
use crate::transport::ssh::pattern;

/// OpenSSH's own limit.
const DEEPEST_INCLUDE: usize = 16;
const MOST_FILES: usize = 1_000;

/// Keywords whose `%h` is still there in the output of `ssh -G`, or does not matter to us.
const EXPANDED_LATER: [&str; 6] =
    ["identityfile", "certificatefile", "proxycommand", "controlpath", "localcommand", "remotecommand"];

#[derive(Default, PartialEq, Eq)]
pub struct ConfigOutline {
    /// The text of each file, to notice edits.
    texts: Vec<String>,
    /// Every pattern of a `Host` or `Match` line, without its `!`.
    patterns: BTreeSet<String>,
    /// Every value of `HostName`.
    host_names: BTreeSet<String>,
    /// Every keyword, in lower case.
    keywords: BTreeSet<String>,
    /// Something other than a pattern may depend on the host's name.
    is_opaque: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ConfigMatch {
    /// The patterns that each form of the name matches.
    Matches(Vec<Vec<usize>>),
    Unique(String),
}

impl ConfigOutline {
    pub fn read(home: &Home, file: Option<&Path>) -> Self {
        let mut outline = Self::default();
        let own = home.expand("~/.ssh");
        outline.add_file(home, file.unwrap_or(&own.join("config")), &own, 0);
        if file.is_none() {
            outline.add_file(home, Path::new(SYSTEM_CONFIG), Path::new("/etc/ssh"), 0);
        }
        outline
    }

    pub fn is_empty(&self) -> bool {
        self.texts.is_empty()
    }

    pub fn may_set(&self, keyword: &str) -> bool {
        self.is_opaque || self.keywords.contains(&keyword.to_lowercase())
    }

    fn add_file(&mut self, home: &Home, file: &Path, base: &Path, depth: usize) {
        let within_limits = depth <= DEEPEST_INCLUDE && self.texts.len() < MOST_FILES;
        match within_limits.then(|| crate::text::file::read_if_present(file)) {
            Some(Ok(None)) => {}
            Some(Ok(Some(text))) => {
                self.texts.push(text.clone());
                for included in text.lines().flat_map(|line| self.add_line(line)).collect::<Vec<_>>() {
                    match files_matching(&base.join(home.expand(included))) {
                        Some(files) => files.iter().for_each(|file| self.add_file(home, file, base, depth + 1)),
                        None => self.is_opaque = true,
                    }
                }
            }
            Some(Err(_)) | None => self.is_opaque = true,
        }
    }

    /// Returns what the line includes.
    fn add_line(&mut self, line: &str) -> Vec<String> {
        let is_separator = |c: char| c.is_whitespace() || c == '=';
        let Some((keyword, rest)) = line.trim().split_once(is_separator).filter(|(word, _)| !word.starts_with('#'))
        else {
            return Vec::new();
        };
        let keyword = keyword.to_lowercase();
        self.keywords.insert(keyword.clone());
        if EXPANDED_LATER.contains(&keyword.as_str()) {
            return Vec::new();
        }
        let Some(words) = shlex::split(rest.trim_start_matches(is_separator)) else {
            self.is_opaque = true;
            return Vec::new();
        };
        self.is_opaque |= keyword != "hostname" && words.iter().any(|word| word.contains('%'));
        match keyword.as_str() {
            "include" => return words,
            // Criteria such as `user` become patterns too, which only makes the groups finer.
            "host" | "match" => {
                let patterns = words.iter().flat_map(|word| word.split([',', '=']));
                let patterns = patterns.map(|pattern| pattern.trim_start_matches('!'));
                self.patterns.extend(patterns.flat_map(|pattern| [pattern.to_owned(), pattern.to_lowercase()]));
            }
            "hostname" => self.host_names.extend(words),
            "canonicalizehostname" => self.is_opaque |= words != ["no"],
            _ => {}
        }
        Vec::new()
    }

    pub fn likeness(&self, host: &str) -> ConfigMatch {
        if self.is_opaque {
            return ConfigMatch::Unique(host.into());
        }
        // `Match host` and a final pass see the name as `HostName` left it.
        let rewritten = self.templates().filter(|it| it.contains("%h")).map(|template| fill(template, host));
        let matched = |name: String| {
            let patterns = self.patterns.iter().enumerate();
            patterns.filter(|(_, pattern)| pattern::matches(pattern, &name)).map(|(index, _)| index).collect()
        };
        ConfigMatch::Matches(rewritten.chain([host.to_owned()]).map(matched).collect())
    }

    /// The `HostName` of `host`, given that of a `sample` like it, unless that leaves more than one possibility.
    pub fn host_name_like(&self, sample: &str, sample_host_name: &str, host: &str) -> Option<String> {
        let fitting = self.templates().filter(|template| fill(template, sample) == sample_host_name);
        let mut names: BTreeSet<_> = fitting.map(|template| fill(template, host)).collect();
        names.pop_first().filter(|_| names.is_empty())
    }

    fn templates(&self) -> impl Iterator<Item = &str> {
        self.host_names.iter().map(String::as_str).chain(["%h"])
    }
}

fn fill(template: &str, host: &str) -> String {
    template.replace("%h", host).to_lowercase()
}

/// `None` for anything but wildcards in the last part of a path.
fn files_matching(glob: &Path) -> Option<Vec<PathBuf>> {
    let folder = glob.parent()?;
    let name = glob.file_name()?.to_str()?;
    if folder.to_str()?.contains(['*', '?', '[', '$', '~']) || name.contains(['[', '$']) {
        return None;
    }
    if !name.contains(['*', '?']) {
        return Some(vec![glob.into()]);
    }
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let matching = entries.filter(|entry| pattern::matches(name, &entry.file_name().to_string_lossy()));
    Some(matching.map(|entry| entry.path()).collect())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn outline(text: &str) -> ConfigOutline {
        let mut outline = ConfigOutline::default();
        for line in text.lines() {
            drop(outline.add_line(line));
        }
        outline
    }

    #[test]
    fn hosts_are_alike_only_if_every_pattern_agrees() {
        let outline = outline("Host=*.dmz !db*\n ProxyCommand nc %h %p\nMatch host a*.x,b\nHost *\n HostName %h.x");
        let alike = |a, b| outline.likeness(a) == outline.likeness(b);
        assert!(alike("web1.dmz", "web2.dmz"));
        assert!(!alike("web1.dmz", "db1.dmz"));
        assert!(!alike("a1", "c1"));
    }

    #[test]
    fn anything_else_that_sees_the_name_makes_hosts_unique() {
        for line in ["Match exec \"test %h = a\"", "CanonicalizeHostname yes", "UserKnownHostsFile ~/%h", "Host \"a"] {
            assert_eq!(outline(line).likeness("a"), ConfigMatch::Unique("a".into()), "{line}");
        }
    }

    #[test]
    fn a_host_name_is_inferred_only_when_one_rule_fits() {
        let outline = outline("HostName %h.example.com\nHostName web1");
        assert_eq!(outline.host_name_like("a", "a.example.com", "B").unwrap(), "b.example.com");
        assert_eq!(outline.host_name_like("web1", "web1", "web2"), None);
    }

    proptest! {
        #![proptest_config(crate::seeded::cases(2_000))]

        #[test]
        fn a_host_that_a_line_names_is_unlike_others_whatever_else_is_there(
            noise in r#"(Host|Match|HostName|Include|%h|[ ="\\*!,\né#]){0,12}"#,
        ) {
            let outline = outline(&format!("{noise}\nHost web\n{noise}"));
            prop_assert_ne!(outline.likeness("web"), outline.likeness("db"));
        }
    }
}
