//! Where a path from `hiera.yaml` or `environment.conf` lies, seen from a checkout.
//!
//! Such paths are often written for the server, as in `/etc/puppetlabs/code/environments/%{environment}/data`. The
//! checkout stands for the environment, so that one is the checkout's `data`. Paths may hold `%{...}` and wildcards.

use std::path::{Path, PathBuf};

/// Hiera's ways to write the environment's name.
const ENVIRONMENT_HOLES: [&str; 4] =
    ["%{environment}", "%{::environment}", "%{server_facts.environment}", "%{::server_facts.environment}"];
/// The folders that hold `environments` in Puppet's packages. Elsewhere that name may be a level of some data.
const CODE_FOLDERS: [&str; 3] = ["code", "code-staging", "puppet"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Place {
    /// Relative to the checkout's root.
    Inside(String),
    /// As `Inside`, but written so that a copy of the checkout would not find it.
    Relocated(String),
    /// Absolute, or starting with `..`.
    Outside(String),
}

impl Place {
    /// `written` is relative to `base`, and that to `root`, unless either is absolute.
    pub fn of(root: &Path, base: &str, written: &str) -> Self {
        let path = join(base, written);
        let parts: Vec<&str> = path.split('/').collect();
        if !["", ".."].contains(&parts[0]) {
            return Self::Inside(path);
        }
        match below_root(root, &parts).or_else(|| below_environment(root, &parts)) {
            Some(rest) => Self::Relocated(join(".", &rest.join("/"))),
            None => Self::Outside(path),
        }
    }

    pub fn path(&self) -> &str {
        match self {
            Self::Inside(path) | Self::Relocated(path) | Self::Outside(path) => path,
        }
    }

    pub fn is_outside(&self) -> bool {
        matches!(self, Self::Outside(_))
    }
}

/// Resolves `..` by the text alone, as Puppet does. The root is `.`.
pub fn join(base: &str, written: &str) -> String {
    let whole = if written.starts_with('/') { written.to_owned() } else { format!("{base}/{written}") };
    let mut parts: Vec<&str> = Vec::new();
    for part in whole.split('/') {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    match (whole.starts_with('/'), parts.join("/")) {
        (true, path) => format!("/{path}"),
        (false, path) if path.is_empty() => ".".into(),
        (false, path) => path,
    }
}

/// The leading folders that hold no variable and no wildcard, or the whole path if none does.
pub fn fixed_part(path: &str) -> &str {
    let Some(first_variable) = path.find(['%', '*', '?', '[', '{']) else { return path };
    match path[..first_variable].rfind('/') {
        None => ".",
        Some(0) => "/",
        Some(slash) => &path[..slash],
    }
}

/// As much of `path` as is the same for all nodes of an environment.
pub fn fixed_part_in(path: &str, environment: &str) -> String {
    let mut path = path.to_owned();
    for hole in ENVIRONMENT_HOLES {
        path = path.replace(hole, environment);
    }
    fixed_part(&path).into()
}

/// The rest of a path that names the checkout's own folder on this machine.
fn below_root<'a>(root: &Path, parts: &'a [&'a str]) -> Option<&'a [&'a str]> {
    let mut folder = if parts[0].is_empty() { PathBuf::from("/") } else { root.into() };
    for (index, part) in parts.iter().enumerate() {
        folder = folder.join(part).canonicalize().ok()?;
        if folder == root {
            return Some(&parts[index + 1..]);
        }
    }
    None
}

/// The rest of a path that leads through the environment's folder on a server.
fn below_environment<'a>(root: &Path, parts: &'a [&'a str]) -> Option<&'a [&'a str]> {
    for index in 1..parts.len() {
        let is_usual_folder = match &parts[..index] {
            [".."] => true,
            [.., parent, "environments"] => CODE_FOLDERS.contains(parent),
            _ => continue,
        };
        let rest = &parts[index + 1..];
        let first = rest.first().map(|first| root.join(first));
        let is_the_checkout = if ENVIRONMENT_HOLES.contains(&parts[index]) {
            is_usual_folder || first.is_some_and(|first| first.is_dir())
        } else {
            // A site with one environment often spells its name out. Any other name is another repository.
            is_usual_folder && parts[index] == "production" && first.is_none_or(|first| first.exists())
        };
        if is_the_checkout {
            return Some(rest);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_environments_own_folder_is_taken_for_the_checkout() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap().join("control");
        std::fs::create_dir_all(root.join("data")).unwrap();
        let place = |written: &str| Place::of(&root, ".", written);
        assert_eq!(place("./a/../data/"), Place::Inside("data".into()));
        for written in [
            "/etc/puppetlabs/code/environments/%{environment}/data",
            "/etc/puppet/environments/%{::environment}/data",
            "/etc/puppet/code/environments/production/data",
            "/srv/environments/%{server_facts.environment}/data",
            "../%{environment}/data",
            "../control/data",
            &format!("{}/data", root.display()),
        ] {
            assert_eq!(place(written), Place::Relocated("data".into()), "{written}");
        }
        for written in [
            "/etc/puppetlabs/code/hieradata/%{environment}/data",
            "/etc/puppetlabs/code/hieradata/environments/%{environment}/common.yaml",
            "/etc/puppetlabs/code/environments/shared/data",
            "/etc/puppetlabs/code/environments/production/private",
            "../data",
        ] {
            assert_eq!(place(written), Place::Outside(written.into()));
        }
    }
}
