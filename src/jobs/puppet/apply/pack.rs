//! Which of a checkout's files are shipped.

use std::collections::HashSet;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use globset::{Glob, GlobSet, GlobSetBuilder};
use regex::bytes::Regex;

use crate::jobs::remote::{Bundle, BundleEntry};
use crate::problem::{Problem, Result, ResultExt};

/// History, and the operator's own files, which hold passwords and are of no use to Puppet.
const NEVER_SHIPPED: [&str; 6] = [
    "**/.{git,hg,svn,terraform,gnupg,ssh}",
    "**/*.{tfstate,tfstate.backup}",
    "Boltdir/{inventory,bolt,bolt-project}.yaml",
    "{inventory,bolt,bolt-project}.yaml",
    "{.rerun.json,bolt-debug.log}",
    "downloads",
];
/// Key stores whose contents cannot be told from other bytes.
const KEY_EXTENSIONS: [&str; 6] = ["p12", "pfx", "jks", "keystore", "ppk", "key"];
/// Leaving one of these out would change catalogs without a word.
const CODE_EXTENSIONS: [&str; 4] = ["pp", "yaml", "yml", "eyaml"];
const MOST_SEARCHED_BYTES: u64 = 16 << 20;

/// A header and then real key material, so that documentation which only names the header is not taken for a key.
static PRIVATE_KEY: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?s-u)-----BEGIN [A-Z0-9 ]*PRIVATE KEY( BLOCK)?-----.{0,200}?[A-Za-z0-9+/]{40}")
        .expect("a valid pattern")
});

pub(super) struct PackedFiles {
    pub bundle: Bundle,
    /// Every file, folder and link in the bundle, from the checkout's root.
    pub names: HashSet<PathBuf>,
    pub links: HashSet<PathBuf>,
    pub keys_left_out: Vec<String>,
    excluded: GlobSet,
}

impl PackedFiles {
    /// `exclude` holds globs over paths below `dir`.
    pub fn pack(dir: &Path, exclude: &[String]) -> Result<Self> {
        let mut globs = GlobSetBuilder::new();
        for pattern in NEVER_SHIPPED.into_iter().chain(exclude.iter().map(|pattern| pattern.trim_end_matches('/'))) {
            globs.add(Glob::new(pattern).or_usage("`exclude` under [puppet]")?);
        }
        let excluded = globs.build().or_usage("`exclude` under [puppet]")?;
        let mut members = Vec::new();
        let mut keys_left_out = Vec::new();
        for member in BundleEntry::walk(dir, Path::new(""), false, |path| !excluded.is_match(path))? {
            if is_private_key(&member)? {
                keys_left_out.push(member.name.display().to_string());
            } else {
                members.push(member);
            }
        }
        let links = members.iter().filter(|member| member.metadata.is_symlink());
        Ok(Self {
            bundle: Bundle::of_members(&members)?,
            names: members.iter().map(|member| member.name.clone()).collect(),
            links: links.map(|link| link.name.clone()).collect(),
            keys_left_out,
            excluded,
        })
    }

    /// Whether a pattern leaves out `name`, which need not exist, or a folder above it.
    pub fn excludes(&self, name: &Path) -> bool {
        name.ancestors().any(|part| self.excluded.is_match(part))
    }
}

fn is_private_key(member: &BundleEntry) -> Result<bool> {
    if !member.metadata.is_file() {
        return Ok(false);
    }
    let mut content = Vec::new();
    let read = File::open(&member.path).and_then(|file| file.take(MOST_SEARCHED_BYTES).read_to_end(&mut content));
    read.or_usage(format!("cannot read {}", member.path.display()))?;
    let extension = member.name.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    // Package repositories' public keys are called `.key` too.
    let is_public = memchr::memmem::find(&content, b"PUBLIC KEY").is_some();
    if !PRIVATE_KEY.is_match(&content) {
        return Ok(KEY_EXTENSIONS.contains(&extension.as_str()) && !is_public);
    }
    let is_example = member.name.iter().any(|part| part == "spec" || part == "examples");
    if CODE_EXTENSIONS.contains(&extension.as_str()) && !is_example {
        return Err(Problem::usage(format!(
            "{} holds a private key, which every node would receive",
            member.path.display()
        ))
        .next("Encrypt it with EYAML, or list the file in `exclude` under [puppet]."));
    }
    Ok(true)
}
