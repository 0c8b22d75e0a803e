//! Judges the key that a host presents, by what is on record for it.

use russh::keys::ssh_key::public::KeyData;
use russh::keys::{Algorithm, Certificate, HashAlg, PublicKeyOrCertificate};

use crate::transport::ssh::pattern;

const IN_FACTS: &str = "the node's ssh fact";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum KeyMarker {
    HostKey,
    /// Recorded for the host's name without its port. It may be another server's, so it proves no change.
    PortlessKey,
    Authority,
    Revoked,
}

#[derive(Clone)]
pub struct KnownHost {
    pub(super) role: KeyMarker,
    pub(super) key: KeyData,
    pub(super) place: String,
}

impl KnownHost {
    pub fn accepted(key: KeyData) -> Self {
        Self { role: KeyMarker::HostKey, key, place: "accepted earlier in this run".into() }
    }

    pub fn from_fact(key: KeyData) -> Self {
        Self { role: KeyMarker::HostKey, key, place: IN_FACTS.into() }
    }

    /// As in OpenSSH, a line without a port also vouches for the host's other ports.
    pub fn for_another_port(self) -> Self {
        if self.role == KeyMarker::HostKey { Self { role: KeyMarker::PortlessKey, ..self } } else { self }
    }
}

/// All that is known of one host.
#[derive(Default)]
pub struct KnownKeys(pub Vec<KnownHost>);

#[derive(Debug, PartialEq, Eq)]
pub enum KeyVerdict {
    Trusted,
    Unknown,
    Changed { place: String },
    Revoked { place: String },
    BadCertificate(&'static str),
}

impl KnownKeys {
    fn with_role(&self, role: KeyMarker) -> impl Iterator<Item = &KnownHost> {
        self.0.iter().filter(move |record| record.role == role)
    }

    pub fn has_authority(&self) -> bool {
        self.with_role(KeyMarker::Authority).next().is_some()
    }

    pub fn has_host_key(&self) -> bool {
        self.with_role(KeyMarker::HostKey).next().is_some()
    }

    pub fn are_from_facts(&self) -> bool {
        self.0.iter().any(|record| record.place == IN_FACTS)
    }

    /// Where the host's key is on record, unless one with this fingerprint is too.
    pub fn place_of_other_key(&self, fingerprint: &str) -> Option<&str> {
        let is_known = self.keys().any(|key| key.fingerprint(HashAlg::Sha256).to_string() == fingerprint);
        self.with_role(KeyMarker::HostKey).next().filter(|_| !is_known).map(|record| record.place.as_str())
    }

    fn keys(&self) -> impl Iterator<Item = &KeyData> {
        let role = if self.has_host_key() { KeyMarker::HostKey } else { KeyMarker::PortlessKey };
        self.with_role(role).map(|record| &record.key)
    }

    pub fn key_types(&self) -> Vec<Algorithm> {
        self.keys().map(KeyData::algorithm).collect()
    }

    /// `principal` is the name that a certificate must hold, and `now` is Unix time.
    pub fn judge(&self, presented: &PublicKeyOrCertificate, principal: &str, now: u64) -> KeyVerdict {
        let key = presented.public_key().key_data().clone();
        let signer = presented.certificate().map(Certificate::signature_key);
        if let Some(record) = self.with_role(KeyMarker::Revoked).find(|it| it.key == key || Some(&it.key) == signer) {
            return KeyVerdict::Revoked { place: record.place.clone() };
        }
        if self.keys().any(|recorded| *recorded == key) {
            return KeyVerdict::Trusted;
        }
        if let Some(certificate) = presented.certificate()
            && self.with_role(KeyMarker::Authority).any(|record| Some(&record.key) == signer)
        {
            return certificate_fault(certificate, principal, now)
                .map_or(KeyVerdict::Trusted, KeyVerdict::BadCertificate);
        }
        // A key of another type counts too: the recorded types were offered first, and an impostor would decline them.
        let recorded = self.with_role(KeyMarker::HostKey).next();
        recorded.map_or(KeyVerdict::Unknown, |record| KeyVerdict::Changed { place: record.place.clone() })
    }
}

fn certificate_fault(certificate: &Certificate, principal: &str, now: u64) -> Option<&'static str> {
    let principals = certificate.valid_principals();
    let signer = certificate.signature_key().fingerprint(HashAlg::Sha256);
    if !certificate.cert_type().is_host() {
        Some("is not a host certificate")
    } else if now < certificate.valid_after() {
        Some("is not valid yet")
    } else if now >= certificate.valid_before() {
        Some("has expired")
    } else if !principals.is_empty() && !principals.iter().any(|name| pattern::matches(name, principal)) {
        Some("is for another host")
    } else if !certificate.critical_options().is_empty() {
        Some("has critical options")
    } else {
        certificate.validate_at(now, [&signer]).err().map(|_| "has a bad signature")
    }
}
