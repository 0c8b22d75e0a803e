//! Finds modules, and the tasks, plans, files and type aliases in them.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use regex::RegexSet;
use serde::{Deserialize, Serialize};

use crate::bolt::project::BoltProject;
use crate::problem::{Problem, Result, UserOption};
use crate::text::file;

/// The folders that hold modules. It is recorded with a run, so that a resumed run finds the same tasks.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Modules {
    /// A project with a name is a module too, and comes first.
    project: Option<(String, PathBuf)>,
    path: Vec<PathBuf>,
    /// The names that make a parameter sensitive, whatever its declaration says.
    #[serde(skip)]
    pub secret_names: RegexSet,
}

impl Modules {
    pub fn of(project: &BoltProject, flag: Option<&str>) -> Result<Self> {
        let own = project.setting::<String>("name")?.zip(project.dir().map(Path::to_owned));
        let mut path = project.modulepath(flag)?;
        path.extend(project.dir().and_then(|_| super::bundled::modules()));
        Ok(Self { project: own, path, secret_names: RegexSet::empty() })
    }

    /// The project's name and folder, if it is a module.
    pub fn project(&self) -> Option<&(String, PathBuf)> {
        self.project.as_ref()
    }

    pub fn folders(&self) -> &[PathBuf] {
        &self.path
    }

    /// Modules that only these folders hold.
    pub fn in_folders(path: Vec<PathBuf>) -> Self {
        Self { path, ..Self::default() }
    }

    /// With further folders, which come last.
    #[must_use]
    pub fn and(mut self, folders: impl IntoIterator<Item = PathBuf>) -> Self {
        self.path.extend(folders);
        self
    }

    pub fn dir(&self, module: &str) -> Option<PathBuf> {
        let own = self.project.iter().filter(|(name, _)| name == module).map(|(_, dir)| dir.clone());
        own.chain(self.path.iter().map(|folder| folder.join(module))).find(|dir| is_name(module) && dir.is_dir())
    }

    /// By name. Of two with one name, the earlier on the path hides the later.
    pub fn all(&self) -> BTreeMap<String, PathBuf> {
        let entries = self.path.iter().flat_map(std::fs::read_dir).flatten().flatten();
        let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
        let names = names.chain(self.project.iter().map(|(name, _)| name.clone()));
        names.filter_map(|name| Some((name.clone(), self.dir(&name)?))).collect()
    }

    /// Where `a::b::c` would be among its module's `tasks` or `plans`, without an extension.
    pub fn stem(&self, name: &str, kind: &str) -> Option<PathBuf> {
        let (module, rest) = name.split_once("::").unwrap_or((name, "init"));
        let folder = self.dir(module).filter(|_| rest.split("::").all(is_name))?.join(kind);
        Some(rest.split("::").fold(folder, |path, part| path.join(part)))
    }

    /// A path that starts with a module's name and stays inside it.
    pub fn inside(&self, written: &str) -> Option<PathBuf> {
        let (module, rest) = written.split_once('/')?;
        let stays = Path::new(rest).components().all(|part| matches!(part, Component::Normal(_)));
        Some(self.dir(module)?.join(rest)).filter(|path| stays && path.exists())
    }

    /// A script or an upload: a local path, else `MODULE/PATH` below the module's `files` or the module itself.
    pub fn file(&self, written: &str, working_dir: &Path) -> Result<PathBuf> {
        let local = || Some(working_dir.join(written)).filter(|path| !written.is_empty() && path.exists());
        let in_files =
            || written.split_once('/').and_then(|(module, rest)| self.inside(&format!("{module}/files/{rest}")));
        local().or_else(in_files).or_else(|| self.inside(written)).ok_or_else(|| {
            Problem::usage(format!("there is no file `{written}`"))
                .next("Give a local path, or MODULE/FILE for a module's file.")
        })
    }

    /// The file or folder behind `puppet:///modules/MODULE/PATH`, after its path as `MODULE/files/PATH`.
    pub fn source(&self, url: &str) -> Option<(String, PathBuf)> {
        let written = url.strip_prefix("puppet:///modules/")?;
        let (module, rest) = written.split_once('/').unwrap_or((written, ""));
        let name = format!("{module}/files/{}", rest.trim_matches('/'));
        self.inside(&name).map(|path| (name, path))
    }

    /// What follows `=` in the alias's file.
    pub fn type_alias(&self, name: &str) -> Option<String> {
        let text = file::read(&self.stem(&name.to_lowercase(), "types")?.with_extension("pp")).ok()?;
        let code: Vec<&str> = text.lines().skip_while(|line| !line.trim_start().starts_with("type ")).collect();
        code.join("\n").split_once('=').map(|(_, definition)| definition.into())
    }

    /// Where modules are looked for, as a list for people.
    pub fn searched(&self) -> Option<String> {
        let folders = self.project.iter().map(|(_, dir)| dir).chain(&self.path);
        let folders: Vec<String> = folders.map(|folder| folder.display().to_string()).collect();
        (!folders.is_empty()).then(|| folders.join(", "))
    }

    pub fn not_found(&self, kind: &str, name: &str) -> Problem {
        let place = self.searched().map(|folders| format!(" in {folders}")).unwrap_or_default();
        Problem::usage(format!("there is no {kind} `{name}`{place}"))
            .next(format!("`pupdeck {kind} show` lists them, and {} says where to look.", UserOption::Modulepath))
    }
}

/// The name of a module, a task or a plan.
pub fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_lowercase()) && text.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '_'))
}

/// `init` goes by its module's name.
pub fn qualified(module: &str, name: &str) -> String {
    if name == "init" { module.into() } else { format!("{module}::{name}") }
}
