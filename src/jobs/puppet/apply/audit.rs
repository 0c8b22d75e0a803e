//! Compares what is shipped with what `lookup` reads, before any node is dialled.
//!
//! Each difference ends in one of three ways. It is mended by an [`Edit`] where the intent is clear. It is left to each
//! node where only some may be affected: a placeholder fails the compilation that reads it, and a path outside the
//! checkout must exist there. Anything else is refused.

use std::collections::{BTreeSet, HashSet};
use std::fs::File;
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::copy::{Fate, NodeCopy};
use super::edits::{Edit, Edits};
use super::outside::OutsidePath;
use super::pack::PackedFiles;
use super::variables::UsedVariables;
use crate::classify::Hierarchy;
use crate::classify::checkout::{Checkout, Gap, GapSource, HIERA_CONFIG, place};
use crate::jobs::puppet::protocol::LEFT_OUT;
use crate::problem::{Problem, Result, ResultExt};
use crate::text::{self, file};

/// The folders of a module that Puppet reads. Its tests and tools may hold anything.
const MODULE_PARTS: [&str; 8] = ["manifests", "functions", "types", "lib", "templates", "facts.d", "data", "files"];
const BYTE_ORDER_MARK: char = '\u{feff}';
const EXCLUDE_HINT: &str = "Narrow `exclude` under [puppet], or move it to a folder that is shipped.";

#[derive(Default)]
pub(super) struct Findings {
    pub edits: Edits,
    pub outside: Vec<OutsidePath>,
    pub variables: UsedVariables,
    /// The names of the checkout's modules.
    pub modules: HashSet<String>,
    /// Data files and modules that are not shipped.
    pub placeholders: BTreeSet<String>,
    /// A file of the main manifest, which may be a new one, that code can be added to.
    pub manifest_file: PathBuf,
    /// One of the external facts that are programs.
    pub fact_program: Option<PathBuf>,
}

pub(super) fn audit(checkout: &Checkout, files: &PackedFiles) -> Result<Findings> {
    let mut audit = Audit {
        checkout,
        copy: NodeCopy::new(&checkout.root, files),
        findings: Findings::default(),
        data_folders: Vec::new(),
        data_seen: HashSet::new(),
        facts_left_out: Vec::new(),
    };
    audit.main_manifests()?;
    audit.environment_data(files)?;
    audit.modules()?;
    audit.facts()?;
    audit.gaps(files)?;
    let Audit { copy, mut findings, .. } = audit;
    for (link, target) in copy.relinked {
        if link != Path::new(HIERA_CONFIG) {
            findings.edits.set(link, Edit::Link(target));
        }
    }
    findings.outside.extend(copy.outside);
    for outside in &findings.outside {
        outside.check(&checkout.root, "production")?;
    }
    Ok(findings)
}

struct Audit<'a> {
    checkout: &'a Checkout,
    copy: NodeCopy<'a>,
    findings: Findings,
    data_folders: Vec<PathBuf>,
    data_seen: HashSet<PathBuf>,
    facts_left_out: Vec<PathBuf>,
}

impl Audit<'_> {
    fn main_manifests(&mut self) -> Result<()> {
        // Without its `.`, the root is the empty path that the walk calls it.
        let manifest = Path::new(self.checkout.manifest.path());
        let manifest = manifest.strip_prefix(".").unwrap_or(manifest);
        for name in self.copy.paths_below(manifest) {
            if name != manifest && name.extension().is_none_or(|extension| extension != "pp") {
                continue;
            }
            match self.copy.fate(&name)? {
                Fate::LeftOut(_) => {
                    let cause = format!("{} is not shipped, but is part of the main manifest", name.display());
                    return Err(Problem::usage(cause).next(EXCLUDE_HINT));
                }
                Fate::Shipped(place) => {
                    if name == manifest {
                        let is_folder = self.checkout.root.join(manifest).is_dir();
                        self.findings.manifest_file = if is_folder { place.join("0-pupdeck.pp") } else { place };
                    }
                    let text = self.read(&name)?;
                    self.findings.variables.add_from_manifest(&text);
                }
                Fate::Absent => {}
            }
        }
        Ok(())
    }

    fn environment_data(&mut self, files: &PackedFiles) -> Result<()> {
        let Some(hierarchy) = &self.checkout.hierarchy else { return self.without_hierarchy(files) };
        let is_in_place =
            &*hierarchy.file == HIERA_CONFIG && hierarchy.levels.iter().all(|level| level.relocated_from.is_none());
        // Puppet's errors should quote the lines that the operator wrote, where those will do.
        let text =
            if is_in_place { file::read(&self.checkout.root.join(HIERA_CONFIG))? } else { hierarchy.portable_text() };
        self.findings.edits.set(HIERA_CONFIG, Edit::Write(text));
        self.hierarchy(hierarchy)
    }

    fn without_hierarchy(&mut self, files: &PackedFiles) -> Result<()> {
        let provider = self.checkout.conf.get("environment_data_provider").filter(|name| *name != "none");
        // Data that is all excluded was not meant for the nodes.
        let is_meant = |folder: &&str| {
            let names = self.copy.paths_below(Path::new(folder));
            names.iter().any(|name| self.checkout.root.join(name).is_file() && !files.excludes(name))
        };
        let folder = self.checkout.data_without_hierarchy().filter(is_meant);
        let data = folder.map(|folder| format!("the data in {folder}/"));
        if let Some(data) = data.or(provider.map(|name| format!("the data of the provider `{name}`"))) {
            return Err(Problem::usage(format!(
                "the checkout has no hiera.yaml, so nodes would compile without {data}"
            ))
            .next("Add a hiera.yaml (version 5), or name one with hiera_config under [classify]."));
        }
        // This overrules a node's `environment_data_provider`.
        self.findings.edits.set(HIERA_CONFIG, Edit::Write(super::EMPTY_HIERARCHY.into()));
        Ok(())
    }

    fn hierarchy(&mut self, hierarchy: &Hierarchy) -> Result<()> {
        self.findings.variables.add_from_hiera(&hierarchy.portable_text());
        for level in hierarchy.all_levels() {
            for path in level.paths.iter().filter_map(|path| path.outside.clone()) {
                self.findings.outside.push(OutsidePath::data(path, level.place.to_string()));
            }
            for template in level.paths_inside() {
                self.data_files(&template)?;
            }
        }
        Ok(())
    }

    /// Every file that `template` could name for some node.
    fn data_files(&mut self, template: &str) -> Result<()> {
        let folder = PathBuf::from(place::fixed_part(template));
        let ending = template.rsplit(['}', '*', '?', ']', '/']).next().unwrap_or_default();
        // A link in the way may lead nowhere, so that the walk finds nothing.
        self.copy.fate(&folder)?;
        for name in self.copy.paths_below(&folder) {
            let is_match = name.to_string_lossy().ends_with(ending) && !self.checkout.root.join(&name).is_dir();
            if is_match && self.data_seen.insert(name.clone()) {
                self.data_file(&name)?;
            }
        }
        self.data_folders.push(folder);
        Ok(())
    }

    fn data_file(&mut self, name: &Path) -> Result<()> {
        match self.copy.fate(name)? {
            Fate::Shipped(place) => {
                let text = self.read(name)?;
                self.findings.variables.add_from_hiera(&text);
                // Puppet would find only the first key. The environment's hiera.yaml is written afresh anyway.
                if text.starts_with(BYTE_ORDER_MARK) && place != Path::new(HIERA_CONFIG) {
                    self.findings.edits.set(place, Edit::RemoveByteOrderMark);
                }
            }
            Fate::LeftOut(place) if place != Path::new(HIERA_CONFIG) => {
                self.findings.edits.set(place, data_placeholder());
                self.findings.placeholders.insert(name.display().to_string());
            }
            Fate::LeftOut(_) | Fate::Absent => {}
        }
        Ok(())
    }

    fn modules(&mut self) -> Result<()> {
        for folder in &self.checkout.module_folders {
            if folder.is_outside() {
                OutsidePath::check_module_folder(&self.checkout.root, folder.path())?;
                continue;
            }
            let folder = Path::new(folder.path());
            self.copy.fate(folder)?;
            for entry in self.checkout.root.join(folder).read_dir().into_iter().flatten().flatten() {
                let name = entry.file_name().to_string_lossy().into_owned();
                let is_module = name.starts_with(|c: char| c.is_ascii_lowercase()) && !entry.path().is_file();
                if is_module && self.findings.modules.insert(name.clone()) {
                    self.module(&folder.join(name))?;
                }
            }
        }
        Ok(())
    }

    fn module(&mut self, module: &Path) -> Result<()> {
        let fate = self.copy.fate(module)?;
        for part in MODULE_PARTS {
            self.module_part(module, part)?;
        }
        if let Fate::LeftOut(place) = fate {
            // Without these, a node would take a module of that name from further down its modulepath.
            self.findings.edits.set(place.join(HIERA_CONFIG), data_placeholder());
            self.findings.edits.set(place.join("manifests/init.pp"), Edit::Write(format!("class a {LEFT_OUT}\n")));
            self.findings.placeholders.insert(module.display().to_string());
            return Ok(());
        }
        let config = module.join(HIERA_CONFIG);
        self.data_file(&config)?;
        // `lookup` shows nothing for a module whose hierarchy it cannot read, such as one of version 4.
        let Ok(Some(hierarchy)) = self.checkout.read_hierarchy(&self.checkout.root.join(config)) else { return Ok(()) };
        for level in hierarchy.all_levels() {
            if let Some(written) = &level.relocated_from {
                return Err(Problem::usage(format!("{}: nodes would not find {written}", level.place))
                    .next("Write it relative to the module's folder."));
            }
        }
        self.hierarchy(&hierarchy)
    }

    fn module_part(&mut self, module: &Path, part: &str) -> Result<()> {
        let folder = module.join(part);
        // A link among a module's files is often what is to be deployed, and is meant for the node.
        let names =
            if part == "files" { self.copy.relative_links_below(&folder) } else { self.copy.paths_below(&folder) };
        for name in names {
            let fate = self.copy.fate(&name)?;
            let is_fact = part == "facts.d" || name.starts_with(module.join("lib/facter"));
            let metadata = self.checkout.root.join(&name).metadata();
            let Some(metadata) = metadata.ok().filter(|metadata| is_fact && metadata.is_file()) else { continue };
            match fate {
                Fate::LeftOut(_) => self.facts_left_out.push(name),
                Fate::Shipped(_) if part == "facts.d" && metadata.permissions().mode() & 0o100 != 0 => {
                    self.findings.fact_program = Some(name);
                }
                Fate::Shipped(_) | Fate::Absent => {}
            }
        }
        Ok(())
    }

    /// A missing fact is an empty string to Hiera, which then passes over its level.
    fn facts(&self) -> Result<()> {
        for name in &self.facts_left_out {
            let text = self.read(name)?;
            let mut words = text.split(|c: char| !c.is_alphanumeric() && c != '_');
            if let Some(fact) = words.find(|word| self.findings.variables.has(word)) {
                let cause =
                    format!("{} is not shipped, but may set `{fact}`, which the data depends on", name.display());
                return Err(Problem::usage(cause).next(EXCLUDE_HINT));
            }
        }
        Ok(())
    }

    fn gaps(&self, files: &PackedFiles) -> Result<()> {
        for (source, cure) in [
            (GapSource::Puppetfile, "Install them, as with `r10k puppetfile install`"),
            (GapSource::Submodule, "Fetch them with `git submodule update --init --recursive`"),
        ] {
            let counts = |gap: &&Gap| gap.source == source && self.is_read(&gap.path) && !files.excludes(&gap.path);
            let paths: Vec<_> =
                self.checkout.gaps.iter().filter(counts).map(|gap| gap.path.to_string_lossy()).collect();
            if !paths.is_empty() {
                let paths = text::fit(&paths.join(", "), 300);
                return Err(Problem::usage(format!("the checkout lacks what its {source} names: {paths}"))
                    .next(format!("{cure}. To do without one, list its folder in `exclude` under [puppet].")));
            }
        }
        Ok(())
    }

    /// Whether Puppet would read anything at or below `name`.
    fn is_read(&self, name: &Path) -> bool {
        let overlaps = |other: &Path| other.starts_with(name) || name.starts_with(other);
        let module_folders = self.checkout.module_folders.iter().filter(|folder| !folder.is_outside());
        for folder in module_folders.map(|folder| Path::new(folder.path())) {
            let is_in_module = name.strip_prefix(folder).is_ok_and(|rest| {
                rest.iter().nth(1).is_none_or(|part| MODULE_PARTS.iter().any(|known| part == *known))
            });
            if is_in_module || folder.starts_with(name) {
                return true;
            }
        }
        overlaps(Path::new(self.checkout.manifest.path())) || self.data_folders.iter().any(|folder| overlaps(folder))
    }

    /// A file's text as it is, for a search. A folder has none.
    fn read(&self, name: &Path) -> Result<String> {
        let path = self.checkout.root.join(name);
        let mut bytes = Vec::new();
        if path.is_file() {
            let read = File::open(&path).and_then(|file| file.take(file::USUAL_LIMIT).read_to_end(&mut bytes));
            read.or_usage(format!("cannot read {}", path.display()))?;
        }
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }
}

/// An alias without an anchor, which no YAML or JSON parser accepts.
fn data_placeholder() -> Edit {
    Edit::Write(format!("*{LEFT_OUT}\n"))
}
