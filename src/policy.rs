//! The system policy, and the permit without which nothing connects to a node or starts a program.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use globset::GlobBuilder;
use nix::unistd::{self, Group, Uid, User};
use serde::Deserialize;

use crate::problem::{Problem, Result};
use crate::text::file;

/// Fixed, so that no flag, setting or variable can point pupdeck at a gentler file.
pub const POLICY_FILE: &str = "/etc/pupdeck/policy.toml";

/// Proof that the policy lets this person act. Only [`Policy::permit`] makes one.
#[derive(Clone, Debug)]
pub struct Permit {
    unchecked_host_keys: bool,
}

impl Permit {
    /// To be asked wherever a flag or a file turns host-key checks off.
    pub fn allow_unchecked_host_keys(&self) -> Result<()> {
        if self.unchecked_host_keys {
            return Ok(());
        }
        Err(Problem::refused(format!("{POLICY_FILE} does not allow turning host-key checks off"))
            .next("Leave the checks on, and add the nodes' keys to known_hosts."))
    }
}

/// Allows one thing even where nothing may be run: reading PuppetDB through an SSH host that the user named.
#[derive(Clone, Debug)]
pub struct TunnelPermit(Permit);

impl TunnelPermit {
    /// For `transport::ssh::Tunnel` alone, which opens no session with it.
    pub(crate) fn for_the_login(&self) -> &Permit {
        &self.0
    }
}

/// What the system allows, tightened by flags and settings. There is no way to loosen it.
#[derive(Clone, Debug)]
pub struct Policy {
    rules: Result<Arc<Rules>>,
    /// Where the rules came from, if from a file.
    file: Option<PathBuf>,
    user: String,
    read_only: Option<String>,
    is_confined: bool,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Rules {
    run: Option<People>,
    reveal_secrets: Option<People>,
    require_reason: Places,
    require_host_key_check: bool,
    journal: Option<SharedJournal>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct People {
    users: Vec<String>,
    groups: Vec<String>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Places {
    nodes: Vec<NamePattern>,
    contexts: Vec<NamePattern>,
}

#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
struct NamePattern(globset::GlobMatcher);

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SharedJournal {
    pub folder: PathBuf,
    #[serde(default)]
    pub share_output: bool,
}

impl Policy {
    /// Reads [`POLICY_FILE`]. A file that cannot be trusted leaves browsing possible and refuses all else.
    pub fn load() -> Self {
        Self::from_file(POLICY_FILE.into())
    }

    fn from_file(path: PathBuf) -> Self {
        let policy = Self::of(read_rules(&path));
        Self { file: Some(path), ..policy }
    }

    /// No rules, for the demo, which reaches nothing real.
    pub fn unrestricted() -> Self {
        Self::of(Ok(Rules::default()))
    }

    /// The policy that a file with this text would give.
    pub fn parse(text: &str) -> Result<Self> {
        parse_rules(text).map(|rules| Self::of(Ok(rules)))
    }

    fn of(rules: Result<Rules>) -> Self {
        Self {
            rules: rules.map(Arc::new),
            file: None,
            user: user_name(unistd::getuid()),
            read_only: None,
            is_confined: false,
        }
    }

    /// Refuses every permit. `why` completes "read-only: ...", as in "--read-only was given".
    #[must_use]
    pub fn read_only(mut self, why: impl Into<String>) -> Self {
        self.read_only.get_or_insert(why.into());
        self
    }

    /// Read-only, and unable to name local files: for an account whose only program is pupdeck.
    #[must_use]
    pub fn confined(mut self) -> Self {
        self.is_confined = true;
        self.read_only("this account is confined")
    }

    /// The real user, from the kernel and never from the environment.
    pub fn user(&self) -> &str {
        &self.user
    }

    /// Reads the file again and looks groups up, so it can be slow. A console may be open for weeks, and must lose a
    /// permission that is taken away meanwhile. It never gains one.
    pub fn permit(&self) -> Result<Permit> {
        if let Some(why) = &self.read_only {
            return Err(Problem::refused(format!("read-only: {why}"))
                .next("Nothing connects to a node or starts a program in this mode."));
        }
        let mut permit = self.permit_under(self.rules()?)?;
        if let Some(path) = &self.file {
            let current = read_rules(path).map_err(|fault| broken_policy(&fault))?;
            permit.unchecked_host_keys &= self.permit_under(&current)?.unchecked_host_keys;
        }
        Ok(permit)
    }

    /// A policy that cannot be read still leaves browsing possible, with host keys checked.
    pub fn tunnel_permit(&self) -> TunnelPermit {
        TunnelPermit(Permit { unchecked_host_keys: self.rules().is_ok_and(|rules| !rules.require_host_key_check) })
    }

    fn permit_under(&self, rules: &Rules) -> Result<Permit> {
        self.require(rules.run.as_ref(), "run anything")?;
        Ok(Permit { unchecked_host_keys: !rules.require_host_key_check })
    }

    pub fn allow_secrets(&self) -> Result<()> {
        self.require(self.rules()?.reveal_secrets.as_ref(), "reveal secrets")
    }

    /// To be asked before reading or writing a file that the user names.
    pub fn allow_local_paths(&self) -> Result<()> {
        if self.is_confined {
            return Err(Problem::refused("this account is confined, and cannot name local files")
                .next("Copy to the clipboard, or redirect the output of `ssh HOST runs list --format csv`."));
        }
        Ok(())
    }

    pub fn needs_reason<'a>(&self, context: Option<&str>, mut nodes: impl Iterator<Item = &'a str>) -> bool {
        let matches = |patterns: &[NamePattern], name: &str| patterns.iter().any(|pattern| pattern.0.is_match(name));
        self.rules.as_ref().is_ok_and(|rules| {
            let places = &rules.require_reason;
            context.is_some_and(|name| matches(&places.contexts, name))
                || nodes.any(|name| matches(&places.nodes, name.trim_end_matches('.')))
        })
    }

    pub fn shared_journal(&self) -> Option<&SharedJournal> {
        self.rules.as_ref().ok()?.journal.as_ref()
    }

    fn rules(&self) -> Result<&Rules> {
        self.rules.as_deref().map_err(broken_policy)
    }

    fn require(&self, allowed: Option<&People>, to: &str) -> Result<()> {
        if allowed.is_none_or(|people| people.users.contains(&self.user) || people.groups.iter().any(is_member)) {
            return Ok(());
        }
        Err(Problem::refused(format!("{POLICY_FILE} does not allow {} to {to}", self.user))
            .next("Ask an administrator to add your user or one of your groups."))
    }
}

fn broken_policy(fault: &Problem) -> Problem {
    Problem::refused(&fault.cause).next("Nobody can run until an administrator repairs the policy.")
}

/// A login name, or the number where the system knows none.
pub fn user_name(uid: Uid) -> String {
    User::from_uid(uid).ok().flatten().map_or_else(|| uid.to_string(), |user| user.name)
}

fn is_member(group: impl AsRef<str>) -> bool {
    let Ok(Some(group)) = Group::from_name(group.as_ref()) else { return false };
    unistd::getgid() == group.gid || unistd::getgroups().is_ok_and(|groups| groups.contains(&group.gid))
}

fn read_rules(path: &Path) -> Result<Rules> {
    let Some(text) = file::read_if_present(path)? else {
        // A link to a policy that has gone missing is a broken policy, not the lack of one.
        return match path.symlink_metadata() {
            Ok(_) => Err(Problem::usage(format!("{} is a broken link", path.display()))),
            Err(_) => Ok(Rules::default()),
        };
    };
    if path.metadata().is_ok_and(|about| about.mode() & 0o002 != 0) {
        return Err(Problem::usage(format!("{} can be changed by anybody", path.display())));
    }
    parse_rules(&text)
}

fn parse_rules(text: &str) -> Result<Rules> {
    let rules: Rules = file::parse_toml(text, POLICY_FILE)?;
    match &rules.journal {
        Some(journal) if journal.folder.is_relative() => {
            Err(Problem::usage(format!("{POLICY_FILE}: journal.folder must be an absolute path")))
        }
        _ => Ok(rules),
    }
}

impl TryFrom<String> for NamePattern {
    type Error = globset::Error;

    fn try_from(pattern: String) -> Result<Self, Self::Error> {
        Ok(Self(GlobBuilder::new(&pattern).case_insensitive(true).build()?.compile_matcher()))
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn an_open_session_loses_a_permission_that_is_revoked_and_never_gains_one() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("policy.toml");
        let opened_without_rules = Policy::from_file(path.clone());
        assert!(opened_without_rules.permit().unwrap().allow_unchecked_host_keys().is_ok());

        fs::write(&path, "require_host_key_check = true").unwrap();
        assert!(opened_without_rules.permit().unwrap().allow_unchecked_host_keys().is_err());

        fs::write(&path, "[run]\nusers = []").unwrap();
        let opened_while_forbidden = Policy::from_file(path.clone());
        assert!(opened_without_rules.permit().unwrap_err().cause.contains("does not allow"));

        fs::write(&path, "[run").unwrap();
        assert!(opened_without_rules.permit().unwrap_err().cause.contains("line 1"));

        fs::remove_file(&path).unwrap();
        assert!(opened_without_rules.permit().is_ok());
        assert!(opened_while_forbidden.permit().is_err());
    }
}
