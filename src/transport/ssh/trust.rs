//! Which host keys one run trusts.

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use russh::keys::ssh_key::public::KeyData;
use russh::keys::{HashAlg, PublicKey, PublicKeyOrCertificate};

use super::known_hosts::{self, KeyVerdict, KnownHost, KnownHosts, KnownKeys};
use super::locked;
use super::route::{HostKeys, Route};
use crate::problem::UserOption;
use crate::transport::questions::Questions;
use crate::transport::{Failure, FailureKind, HostKeyCheck, UnknownHostKey};

#[derive(Default)]
pub struct HostKeyVerifier {
    files: Mutex<HashMap<PathBuf, Result<Arc<KnownHosts>, Failure>>>,
    /// By name. These hold for the run even if they could not be written down.
    accepted: Mutex<HashMap<String, KeyData>>,
    /// Names and fingerprints that the operator trusts, for OpenSSH to record.
    approved: Mutex<HashSet<(String, String)>>,
    asked_about: Mutex<HashSet<String>>,
}

pub struct UnknownKey {
    pub shown: UnknownHostKey,
    /// `None` where OpenSSH made the connection, as it shows only the fingerprint.
    pub data: Option<Box<KeyData>>,
}

impl UnknownKey {
    pub fn whole(host: &HostKeys, key: KeyData) -> Self {
        let fingerprint = key.fingerprint(HashAlg::Sha256).to_string();
        let shown = UnknownHostKey { host: host.name.clone(), algorithm: key.algorithm().to_string(), fingerprint };
        Self { shown, data: Some(Box::new(key)) }
    }
}

pub enum KeyTrust {
    Trusted,
    Unknown(KeyData),
}

impl HostKeyVerifier {
    pub fn records(&self, host: &HostKeys) -> Result<KnownKeys, Failure> {
        let name = &host.name;
        if host.check == HostKeyCheck::Off {
            return Ok(KnownKeys::default());
        }
        let mut records: Vec<_> =
            locked(&self.accepted).get(name).cloned().map(KnownHost::accepted).into_iter().collect();
        for path in host.user_files.iter().chain(&host.system_files) {
            let file = self.file(path, KnownHosts::read)?;
            records.extend(file.about(name));
            if *name != host.bare_name {
                records.extend(file.about(&host.bare_name).map(KnownHost::for_another_port));
            }
        }
        if let Some(path) = &host.revoked_file {
            records.extend(self.file(path, KnownHosts::read_revoked)?.about(name));
        }
        let mut records = KnownKeys(records);
        if !records.has_host_key() {
            let keys = host.from_facts.iter().filter_map(|key| PublicKey::from_openssh(key).ok());
            records.0.extend(keys.map(|key| KnownHost::from_fact(key.key_data().clone())));
        }
        Ok(records)
    }

    /// The lines that are passed over in the host's files. It fails as [`Self::records`] would, but matches no names.
    pub fn damage(&self, host: &HostKeys) -> Result<Vec<String>, Failure> {
        if host.check == HostKeyCheck::Off {
            return Ok(Vec::new());
        }
        host.revoked_file.iter().try_for_each(|path| self.file(path, KnownHosts::read_revoked).map(drop))?;
        let files = host.user_files.iter().chain(&host.system_files).map(|path| self.file(path, KnownHosts::read));
        files.filter_map(|file| file.map(|file| file.damage()).transpose()).collect()
    }

    fn file(&self, path: &Path, read: fn(&Path) -> io::Result<KnownHosts>) -> Result<Arc<KnownHosts>, Failure> {
        let unreadable = |error| {
            Failure::new(FailureKind::HostKeyError, format!("cannot read {}: {error}", path.display()))
                .cure("Host keys cannot be checked until that is put right.")
        };
        let read = || read(path).map(Arc::new).map_err(unreadable);
        locked(&self.files).entry(path.into()).or_insert_with(read).clone()
    }

    pub fn judge(
        &self,
        host: &HostKeys,
        records: &KnownKeys,
        presented: &PublicKeyOrCertificate,
    ) -> Result<KeyTrust, Failure> {
        let name = &host.name;
        let key = presented.public_key().key_data().clone();
        if host.check == HostKeyCheck::Off {
            tracing::warn!(name, key = describe(&key), by = host.check_source, "host key not checked");
            return Ok(KeyTrust::Trusted);
        }
        let now = jiff::Timestamp::now().as_second().unsigned_abs();
        let refuse = |reason: String, cure: &str| Err(Failure::new(FailureKind::HostKeyError, reason).cure(cure));
        let verdict = records.judge(presented, &host.bare_name, now);
        tracing::info!(name, key = describe(&key), ?verdict, "host key checked");
        match verdict {
            KeyVerdict::Trusted => Ok(KeyTrust::Trusted),
            KeyVerdict::Unknown if host.check == HostKeyCheck::AcceptNew => {
                self.accept(host, key);
                Ok(KeyTrust::Trusted)
            }
            KeyVerdict::Unknown => Ok(KeyTrust::Unknown(key)),
            KeyVerdict::Changed { .. } if records.are_from_facts() => Err(not_the_facts(name, &describe(&key))),
            KeyVerdict::Changed { place } => Err(changed(name, &describe(&key), &place)),
            KeyVerdict::Revoked { place } => Err(revoked(name, &place)),
            KeyVerdict::BadCertificate(fault) => {
                refuse(format!("the host certificate of {name} {fault}"), "Issue the node a new certificate.")
            }
        }
    }

    fn accept(&self, host: &HostKeys, key: KeyData) {
        let mut accepted = locked(&self.accepted);
        if accepted.contains_key(&host.name) {
            return;
        }
        tracing::info!(name = host.name, key = describe(&key), "host key accepted");
        if let Some(file) = host.user_files.first()
            && let Err(error) = known_hosts::append(file, &host.name, &key, host.hash_names)
        {
            // With a read-only home the key is asked about again next time, as with OpenSSH.
            tracing::warn!(?file, why = error.to_string(), "host key not recorded");
        }
        accepted.insert(host.name.clone(), key);
    }

    pub fn was_asked_about(&self, host: &HostKeys) -> bool {
        locked(&self.asked_about).contains(&host.name)
    }

    /// Fails if the host has keys on record, and this is none of them.
    pub fn refuse_other_key(&self, host: &HostKeys, key: &UnknownHostKey) -> Result<(), Failure> {
        let records = self.records(host)?;
        let shown = format!("{} {}", key.algorithm, key.fingerprint);
        match records.place_of_other_key(&key.fingerprint) {
            Some(_) if records.are_from_facts() => Err(not_the_facts(&host.name, &shown)),
            Some(place) => Err(changed(&host.name, &shown, place)),
            None => Ok(()),
        }
    }

    pub fn is_approved(&self, key: &UnknownHostKey) -> bool {
        locked(&self.approved).contains(&(key.host.clone(), key.fingerprint.clone()))
    }

    /// Puts the keys that have not been asked about in one prompt, and records them if the answer is yes.
    pub async fn ask(&self, questions: &Questions, mut keys: Vec<(Arc<Route>, UnknownKey)>) {
        let prompter = questions.turn().await;
        let mut seen = locked(&self.asked_about).clone();
        keys.retain(|(route, _)| seen.insert(route.host_keys.name.clone()));
        let shown: Vec<_> = keys.iter().map(|(_, key)| key.shown.clone()).collect();
        if !shown.is_empty() && prompter.trust(&shown).await {
            for (route, UnknownKey { shown, data }) in keys {
                locked(&self.approved).insert((shown.host, shown.fingerprint));
                if let Some(key) = data {
                    self.accept(&route.host_keys, *key);
                }
            }
        }
        *locked(&self.asked_about) = seen;
    }
}

pub fn unknown(key: &UnknownKey) -> Failure {
    let UnknownHostKey { host, algorithm, fingerprint } = &key.shown;
    Failure::new(FailureKind::HostKeyError, format!("the host key of {host} is not known: {algorithm} {fingerprint}"))
        .cure(format!(
            "Add it to known_hosts, accept it at the prompt in a terminal, or pass {}.",
            UserOption::AcceptNewHostKeys
        ))
}

pub fn changed(name: &str, key: &str, place: &str) -> Failure {
    let reason = format!("the host key of {name} has changed: {key} is not the one on record ({place})");
    Failure::new(FailureKind::HostKeyError, reason)
        .cure(format!("If the node was rebuilt, remove the old key with `ssh-keygen -R '{name}'`."))
}

pub fn not_the_facts(name: &str, key: &str) -> Failure {
    Failure::new(FailureKind::HostKeyError, format!("the host key of {name}, {key}, is not in its ssh fact"))
        .cure("If the node was rebuilt, wait until Puppet has run on it.")
}

pub fn revoked(name: &str, place: &str) -> Failure {
    Failure::new(FailureKind::HostKeyError, format!("the host key of {name} is revoked ({place})"))
        .cure("Give the node a new host key.")
}

pub fn describe(key: &KeyData) -> String {
    format!("{} {}", key.algorithm(), key.fingerprint(HashAlg::Sha256))
}
