//! Where `~/.ssh` is. OpenSSH takes it from the password database; people who set `$HOME` mean that folder.

use std::path::{Path, PathBuf};

use nix::unistd::{User, getuid};

use super::host_config::USUAL_KEYS;

pub const SYSTEM_CONFIG: &str = "/etc/ssh/ssh_config";

pub struct Home {
    /// The local login name.
    pub user: String,
    folder: PathBuf,
    openssh_folder: PathBuf,
}

impl Home {
    /// `$HOME` if it has a `.ssh` folder, or else the account's own home.
    pub fn find() -> Self {
        let chosen = std::env::var_os("HOME").map(PathBuf::from).filter(|home| home.join(".ssh").is_dir());
        let (user, openssh_folder) = match User::from_uid(getuid()) {
            Ok(Some(account)) => (account.name, account.dir),
            _ => (std::env::var("USER").unwrap_or_default(), chosen.clone().unwrap_or_else(|| "/".into())),
        };
        Self { user, folder: chosen.unwrap_or_else(|| openssh_folder.clone()), openssh_folder }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    fn is_moved(&self) -> bool {
        self.folder != self.openssh_folder
    }

    /// Expands a leading `~`.
    pub fn expand(&self, path: impl AsRef<Path>) -> PathBuf {
        let path = path.as_ref();
        path.strip_prefix("~").map_or_else(|_| path.into(), |rest| self.folder.join(rest))
    }

    /// As [`Self::expand`], for a path that `ssh -G` may have expanded with the other home.
    pub fn relocate(&self, path: &str) -> PathBuf {
        match Path::new(path).strip_prefix(self.openssh_folder.join(".ssh")) {
            Ok(rest) => self.folder.join(".ssh").join(rest),
            Err(_) => self.expand(path),
        }
    }

    /// What `ssh` must be given with `-F`, if it would not find the right files by itself.
    pub fn config_file(&self, named: Option<&Path>) -> Option<PathBuf> {
        if named.is_some() || !self.is_moved() {
            return named.map(|file| self.expand(file));
        }
        [self.expand("~/.ssh/config"), SYSTEM_CONFIG.into(), "/dev/null".into()].into_iter().find(|file| file.exists())
    }

    pub fn keys_unseen_by_openssh(&self) -> impl Iterator<Item = PathBuf> {
        USUAL_KEYS.iter().map(|key| self.expand(key)).filter(|file| self.is_moved() && file.exists())
    }
}
