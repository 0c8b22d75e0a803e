//! Finds a Bolt project and merges its configuration files.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use crate::config::puppetdb::Headers;
use crate::model::value_text;
use crate::problem::{Problem, Result, ResultExt, UserOption};
use crate::text::file;
use crate::yaml;

const PROJECT_FILE: &str = "bolt-project.yaml";
/// What Bolt read before version 3, and older control repositories still hold.
const LEGACY_FILE: &str = "bolt.yaml";
const DEFAULTS_FILE: &str = "bolt-defaults.yaml";

/// Where to look for a project.
#[derive(Clone, Debug, Default)]
pub struct ProjectSearch {
    /// `BOLT_PROJECT`
    pub forced: Option<PathBuf>,
    /// `--project`
    pub flag: Option<PathBuf>,
    pub working_dir: PathBuf,
    pub home: Option<PathBuf>,
    pub system_dir: PathBuf,
}

impl ProjectSearch {
    pub fn from_environment(flag: Option<&Path>) -> Self {
        Self {
            forced: std::env::var_os("BOLT_PROJECT").filter(|path| !path.is_empty()).map(PathBuf::from),
            flag: flag.map(Path::to_owned),
            working_dir: std::env::current_dir().unwrap_or_default(),
            home: std::env::home_dir(),
            system_dir: crate::config::system_root().join("etc/puppetlabs/bolt"),
        }
    }

    fn project_dir(&self) -> Result<PathBuf> {
        let Some(named) = self.forced.as_ref().or(self.flag.as_ref()) else {
            let default = self.home.as_ref().map_or(self.system_dir.clone(), |home| home.join(".puppetlabs/bolt"));
            return Ok(self.working_dir.ancestors().find_map(project_at).unwrap_or(default));
        };
        let dir = self.working_dir.join(named);
        if !dir.is_dir() {
            return Err(Problem::usage(format!("there is no Bolt project at {}", dir.display()))
                .next(format!("Name the project's folder in {} or BOLT_PROJECT.", UserOption::Project)));
        }
        Ok(Some(dir.join("Boltdir")).filter(|embedded| embedded.is_dir()).unwrap_or(dir))
    }
}

fn project_at(dir: &Path) -> Option<PathBuf> {
    let embedded = dir.join("Boltdir");
    let has_file = [PROJECT_FILE, LEGACY_FILE].iter().any(|name| dir.join(name).is_file());
    if embedded.is_dir() { Some(embedded) } else { has_file.then(|| dir.to_owned()) }
}

/// One configuration file.
#[derive(Clone, Debug)]
pub struct ConfigFile {
    pub path: PathBuf,
    /// A map.
    data: Value,
}

impl ConfigFile {
    fn read(path: PathBuf) -> Result<Option<Self>> {
        let Some(text) = file::read_if_present(&path)? else { return Ok(None) };
        match yaml::parse(&text, &path.display().to_string())?.to_json() {
            Value::Object(data) => match data.keys().find(|key| key.contains(|c: char| c.is_ascii_uppercase())) {
                Some(key) => Err(Problem::usage(format!("{}: `{key}` must be in lower case", path.display()))
                    .next(format!("Write it as `{}`.", key.to_lowercase()))),
                None => Ok(Some(Self { path, data: data.into() })),
            },
            Value::Null => Ok(Some(Self { path, data: Map::new().into() })),
            _ => Err(Problem::usage(format!("{} is not a map of settings", path.display()))
                .next("Write one `key: value` on each line.")),
        }
    }

    /// `transport`, `ssh` and their like, from where Bolt accepts them in this kind of file.
    pub fn transport_config(&self) -> Option<&Value> {
        if self.path.ends_with(LEGACY_FILE) {
            Some(&self.data)
        } else if self.path.ends_with(DEFAULTS_FILE) {
            self.data.get("inventory-config").filter(|config| config.is_object())
        } else {
            None
        }
    }
}

/// Bolt's `puppetdb` section, with absolute paths.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PuppetDbSection {
    /// The strongest file that has the section.
    pub file: PathBuf,
    pub server_urls: Vec<String>,
    pub cacert: Option<PathBuf>,
    pub cert: Option<PathBuf>,
    pub key: Option<PathBuf>,
    /// `Some(None)` is `token: null`, which turns the default token file off.
    pub token: Option<Option<PathBuf>>,
    pub headers: Headers,
}

/// The default is no project at all, as in the demo.
#[derive(Clone, Debug, Default)]
pub struct BoltProject {
    dir: Option<PathBuf>,
    home: Option<PathBuf>,
    /// Weakest first.
    files: Vec<ConfigFile>,
}

impl BoltProject {
    /// The project that Bolt would use here, given `--project`.
    pub fn discover(flag: Option<&Path>) -> Result<Self> {
        Self::find(&ProjectSearch::from_environment(flag))
    }

    pub fn find(search: &ProjectSearch) -> Result<Self> {
        let dir = search.project_dir()?;
        let is_world_writable = dir.metadata().is_ok_and(|folder| folder.permissions().mode() & 0o002 != 0);
        if is_world_writable && search.forced.is_none() {
            return Err(Problem::usage(format!("anyone can write to the Bolt project {}", dir.display()))
                .next("Remove that permission (chmod o-w), or set BOLT_PROJECT to the folder to use it anyway."));
        }
        let user_defaults = search.home.as_ref().map(|home| home.join(".puppetlabs/etc/bolt").join(DEFAULTS_FILE));
        let system_defaults = Some(search.system_dir.join(DEFAULTS_FILE));
        let paths = [system_defaults, user_defaults, Some(dir.join(LEGACY_FILE)), Some(dir.join(PROJECT_FILE))];
        let files = paths.into_iter().flatten().filter_map(|path| ConfigFile::read(path).transpose());
        Ok(Self { files: files.collect::<Result<_>>()?, dir: Some(dir), home: search.home.clone() })
    }

    /// The folder need not exist.
    pub fn dir(&self) -> Option<&Path> {
        self.dir.as_deref()
    }

    /// The files that exist, weakest first.
    pub fn files(&self) -> &[ConfigFile] {
        &self.files
    }

    /// As [`Self::path`], but from the working folder if only that has it: `-i FILE` is often used with no project.
    pub fn path_for_plugin(&self, written: &str) -> PathBuf {
        let path = self.path(written);
        if !path.exists() && Path::new(written).exists() { written.into() } else { path }
    }

    /// A path from one of the project's files: `~` is the home folder, and a relative path starts at the project.
    pub fn path(&self, written: &str) -> PathBuf {
        match (written.strip_prefix("~/"), &self.home) {
            (Some(rest), Some(home)) => home.join(rest),
            _ => self.dir().unwrap_or(Path::new("")).join(written),
        }
    }

    /// A top-level setting, from the strongest file that has it.
    pub fn setting<T: serde::de::DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        let found = self.files.iter().rev().find_map(|file| Some((file, file.data.get(key)?)));
        found.map_or(Ok(None), |(file, value)| typed(value, key, &file.path))
    }

    /// The folders that hold modules, in order. `flag` is `--modulepath`, which starts at the working folder.
    pub fn modulepath(&self, flag: Option<&str>) -> Result<Vec<PathBuf>> {
        let Some(dir) = self.dir() else { return Ok(Vec::new()) };
        let is_legacy = self.files.iter().any(|file| file.path.ends_with(LEGACY_FILE));
        let mut folders: Vec<PathBuf> = match (flag, self.setting::<Words>("modulepath")?) {
            (Some(flag), _) => std::env::split_paths(flag).filter_map(|path| std::path::absolute(path).ok()).collect(),
            (None, Some(words)) => words.split(':').iter().map(|folder| self.path(folder)).collect(),
            (None, None) if is_legacy => ["modules", "site-modules", "site"].map(|name| dir.join(name)).into(),
            (None, None) => vec![dir.join("modules")],
        };
        folders.push(dir.join(".modules"));
        Ok(folders)
    }

    /// The `puppetdb` sections of all the files, merged key by key.
    pub fn puppetdb(&self) -> Result<Option<PuppetDbSection>> {
        let mut merged: Option<PuppetDbSection> = None;
        for file in &self.files {
            let written = file.data.get("puppetdb").unwrap_or(&Value::Null);
            let Some(keys) = typed::<Map<String, Value>>(written, "puppetdb", &file.path)? else { continue };
            let section = merged.get_or_insert_default();
            section.file.clone_from(&file.path);
            for (key, value) in &keys {
                let name = format!("puppetdb.{key}");
                let path = || Ok::<_, Problem>(typed::<String>(value, &name, &file.path)?.map(|path| self.path(&path)));
                match key.as_str() {
                    "server_urls" => {
                        let urls = typed::<Words>(value, &name, &file.path)?;
                        section.server_urls = urls.map(|urls| urls.split(',')).unwrap_or_default();
                    }
                    "cacert" => section.cacert = path()?,
                    "cert" => section.cert = path()?,
                    "key" => section.key = path()?,
                    "token" => section.token = Some(path()?),
                    "headers" => {
                        let headers = typed::<Map<String, Value>>(value, &name, &file.path)?.unwrap_or_default();
                        section.headers.0.clear();
                        for (header, value) in headers {
                            let value = typed::<Value>(&value, &format!("{name}.{header}"), &file.path)?;
                            section.headers.0.extend(value.map(|value| (header, value_text(&value).into())));
                        }
                    }
                    "_plugin" => return Err(plugin_refused(value, "puppetdb", &file.path)),
                    _ => {}
                }
            }
        }
        Ok(merged)
    }
}

#[derive(serde::Deserialize)]
#[serde(untagged, expecting = "expected a string or a list of strings")]
enum Words {
    One(String),
    Many(Vec<String>),
}

impl Words {
    fn split(self, separator: char) -> Vec<String> {
        match self {
            Self::One(text) => text.split(separator).map(str::trim).filter(|w| !w.is_empty()).map(Into::into).collect(),
            Self::Many(words) => words,
        }
    }
}

/// Null is no value.
fn typed<T: serde::de::DeserializeOwned>(value: &Value, key: &str, path: &Path) -> Result<Option<T>> {
    let place = format!("{}: `{key}`", path.display());
    let value = match value.get("_plugin") {
        Some(plugin) if plugin == "env_var" => {
            super::env_var::value(value).map_err(|problem| problem.within(&place))?
        }
        Some(plugin) => return Err(plugin_refused(plugin, key, path)),
        None => value.clone(),
    };
    let read = serde_json::from_value(value).or_usage(place);
    read.map_err(|problem| problem.next("Correct that setting and try again."))
}

fn plugin_refused(plugin: &Value, key: &str, path: &Path) -> Problem {
    Problem::usage(format!("{}: `{key}` uses the plugin {plugin}, which is not supported there", path.display()))
        .next("Write the value itself in the file, or use the env_var plugin.")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn find(files: &[(&str, &str)], working_dir: &str) -> (tempfile::TempDir, Result<BoltProject>) {
        let root = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let path = root.path().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
        let at = |name| root.path().join(name);
        let search = ProjectSearch {
            working_dir: at(working_dir),
            home: Some(at("home")),
            system_dir: at("etc"),
            ..ProjectSearch::default()
        };
        let project = BoltProject::find(&search);
        (root, project)
    }

    #[test]
    fn puppetdb_sections_merge_key_by_key_from_the_nearest_project() {
        let files = [
            ("etc/bolt-defaults.yaml", "puppetdb: {server_urls: 'https://a', cacert: /ca.pem, token: t}"),
            ("home/.puppetlabs/etc/bolt/bolt-defaults.yaml", "puppetdb: {cert: ~/me.pem}"),
            ("site/bolt-project.yaml", "puppetdb: {server_urls: ['https://b'], key: ssl/me.key, token: ~}"),
        ];
        let (root, project) = find(&files, "site/deep/down");
        let expected = PuppetDbSection {
            file: root.path().join("site/bolt-project.yaml"),
            server_urls: vec!["https://b".into()],
            cacert: Some("/ca.pem".into()),
            cert: Some(root.path().join("home/me.pem")),
            key: Some(root.path().join("site/ssl/me.key")),
            token: Some(None),
            headers: Headers::default(),
        };
        assert_eq!(project.unwrap().puppetdb().unwrap(), Some(expected));
    }

    #[test]
    fn only_an_older_project_has_the_older_module_folders() {
        for (file, count) in [("p/bolt.yaml", 4), ("p/bolt-project.yaml", 2)] {
            assert_eq!(find(&[(file, "")], "p").1.unwrap().modulepath(None).unwrap().len(), count);
        }
    }

    #[test]
    fn a_plugin_is_refused_by_name() {
        let project = find(&[("p/bolt.yaml", "puppetdb: {token: {_plugin: vault}}")], "p").1.unwrap();
        assert!(project.puppetdb().unwrap_err().cause.contains("`puppetdb.token` uses the plugin \"vault\""));
    }
}
