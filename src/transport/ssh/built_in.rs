//! One connection of the built-in client.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use russh::client::{self, DisconnectReason, Handle};
use russh::keys::{Algorithm, EcdsaCurve, HashAlg, PublicKeyOrCertificate};
use russh::{Preferred, SshId, cipher, kex};

use super::known_hosts::KnownKeys;
use super::opaque::{Opaque, opaque};
use super::route::{Algorithms, Timing};
use super::wire::{Carrier, Tether, Wire};

/// Bounds what one node can have in flight, and so what it can queue ahead of the others on a jump host.
const WINDOW: u32 = 1 << 20;
/// russh stops reading a connection while any channel's queue is full, which on a jump host would stop every node.
const QUEUE_ON_A_JUMP_HOST: usize = 1 << 16;
const QUEUE_ON_A_NODE: usize = 16;

/// Cheapest first, after the post-quantum one. OpenSSH leaves P-256 to OpenSSL, and computes Curve25519 with slow code
/// of its own, which adds a tenth to a login's cost.
const KEY_EXCHANGES: &[kex::Name] = &[
    kex::MLKEM768X25519_SHA256,
    kex::ECDH_SHA2_NISTP256,
    kex::CURVE25519,
    kex::CURVE25519_PRE_RFC_8731,
    kex::ECDH_SHA2_NISTP384,
    kex::ECDH_SHA2_NISTP521,
    kex::DH_G14_SHA256,
    kex::DH_G16_SHA512,
    kex::DH_GEX_SHA256,
    kex::DH_G18_SHA512,
    kex::EXTENSION_SUPPORT_AS_CLIENT,
    kex::EXTENSION_OPENSSH_STRICT_KEX_AS_CLIENT,
];
const CIPHERS: &[cipher::Name] = &[
    cipher::AES_256_GCM,
    cipher::AES_128_GCM,
    cipher::CHACHA20_POLY1305,
    cipher::AES_256_CTR,
    cipher::AES_192_CTR,
    cipher::AES_128_CTR,
];
const HOST_KEY_TYPES: [Algorithm; 6] = [
    Algorithm::Ed25519,
    Algorithm::Ecdsa { curve: EcdsaCurve::NistP256 },
    Algorithm::Ecdsa { curve: EcdsaCurve::NistP384 },
    Algorithm::Ecdsa { curve: EcdsaCurve::NistP521 },
    Algorithm::Rsa { hash: Some(HashAlg::Sha512) },
    Algorithm::Rsa { hash: Some(HashAlg::Sha256) },
];

/// Dropping it closes the connection.
pub struct BuiltInLink {
    pub handle: Opaque<Handle<Listener>>,
    farewell: Arc<OnceLock<String>>,
    tether: Tether,
}

/// A connection whose host has proved that it holds `key`. Nobody has yet asked whether that is the right key.
pub struct UnverifiedConnection {
    pub key: PublicKeyOrCertificate,
    link: BuiltInLink,
}

#[derive(Debug, thiserror::Error)]
pub enum NoGreeting {
    /// As sshd does past its `MaxStartups`.
    #[error("it closed the connection before the login")]
    Dropped,
    #[error("it offers only {0}")]
    NoCommonAlgorithm(String),
    #[error("{0}")]
    Other(String),
}

pub struct Listener {
    key: Option<tokio::sync::oneshot::Sender<PublicKeyOrCertificate>>,
    farewell: Arc<OnceLock<String>>,
}

impl client::Handler for Listener {
    type Error = russh::Error;

    async fn check_server_key(&mut self, key: &PublicKeyOrCertificate) -> Result<bool, Self::Error> {
        let key = key.certificate().map_or_else(|| key.public_key().into(), |certificate| certificate.clone().into());
        Ok(self.key.take().is_some_and(|judge| judge.send(key).is_ok()))
    }

    async fn disconnected(&mut self, reason: DisconnectReason<Self::Error>) -> Result<(), Self::Error> {
        if let DisconnectReason::ReceivedDisconnect(info) = reason {
            self.farewell.get_or_init(|| info.message);
        }
        Ok(())
    }
}

impl UnverifiedConnection {
    /// Exchanges keys, asking first for the types that are on record.
    pub async fn greet(
        (wire, tether): (Wire, Tether),
        records: &KnownKeys,
        timing: Timing,
        algorithms: &Algorithms,
        is_jump: bool,
    ) -> Result<Self, NoGreeting> {
        let config = client::Config {
            client_id: SshId::Standard(concat!("SSH-2.0-pupdeck_", env!("CARGO_PKG_VERSION")).into()),
            window_size: WINDOW,
            channel_buffer_size: if is_jump { QUEUE_ON_A_JUMP_HOST } else { QUEUE_ON_A_NODE },
            keepalive_interval: Some(timing.keepalive),
            keepalive_max: timing.most_missed_keepalives,
            preferred: preferences(records, algorithms),
            ..client::Config::default()
        };
        let (sender, mut key) = tokio::sync::oneshot::channel();
        let farewell = Arc::new(OnceLock::new());
        let listener = Listener { key: Some(sender), farewell: farewell.clone() };
        let error = match client::connect_stream(Arc::new(config), wire, listener).await {
            Ok(handle) => match key.try_recv() {
                Ok(key) => return Ok(Self { key, link: BuiltInLink { handle: opaque(handle), farewell, tether } }),
                Err(_) => russh::Error::UnknownKey,
            },
            Err(error) => error,
        };
        Err(match (tether.complaint().await, error) {
            (Some(complaint), _) => NoGreeting::Other(format!("ProxyCommand said: {complaint}")),
            (_, russh::Error::NoCommonAlgo { theirs, .. }) => NoGreeting::NoCommonAlgorithm(theirs.join(", ")),
            (_, russh::Error::Version) => NoGreeting::Other("it is not an SSH server".into()),
            (_, russh::Error::Disconnect | russh::Error::IO(_)) => NoGreeting::Dropped,
            (_, error) => NoGreeting::Other(error.to_string()),
        })
    }

    /// To be called only once the key has been judged.
    pub fn trusted(self) -> BuiltInLink {
        self.link
    }
}

/// Those of ours that a list from the configuration allows.
fn allowed<T: AsRef<str> + Clone>(ours: &[T], list: Option<&str>) -> Cow<'static, [T]> {
    // These two announce extensions, and are in nobody's list.
    let is_marker = |name: &str| name.starts_with("ext-info-") || name.starts_with("kex-strict-");
    let is_allowed =
        |name: &str| is_marker(name) || list.is_none_or(|list| list.split(',').any(|listed| listed == name));
    ours.iter().filter(|name| is_allowed(name.as_ref())).cloned().collect()
}

fn preferences(records: &KnownKeys, algorithms: &Algorithms) -> Preferred {
    let recorded = records.key_types();
    let is_recorded = |offered: &Algorithm| {
        recorded.iter().any(|known| known == offered || (known.clone().is_rsa() && offered.clone().is_rsa()))
    };
    let mut key_types = HOST_KEY_TYPES.to_vec();
    key_types.sort_by_key(|offered| !is_recorded(offered));
    Preferred {
        kex: allowed(KEY_EXCHANGES, algorithms.key_exchanges.as_deref()),
        cipher: allowed(CIPHERS, algorithms.ciphers.as_deref()),
        mac: allowed(&Preferred::DEFAULT.mac, algorithms.macs.as_deref()),
        host_key_certificates: if records.has_authority() { key_types.clone().into() } else { Cow::default() },
        key: key_types.into(),
        ..Preferred::DEFAULT
    }
}

impl BuiltInLink {
    pub fn is_open(&self) -> bool {
        let is_carried = match &self.tether.carrier {
            Carrier::Jump(jump) => jump.is_open(),
            Carrier::Socket | Carrier::Program { .. } => true,
        };
        is_carried && !self.handle.is_closed()
    }

    /// What the server said as it hung up.
    pub fn farewell(&self) -> Option<&str> {
        self.farewell.get().map(String::as_str)
    }

    pub fn was_dropped_silently(&self) -> bool {
        !self.is_open() && self.farewell().is_none()
    }

    /// How many of our open files it takes. A tunnel takes one of its jump host's instead, which are as scarce.
    pub fn descriptors(&self) -> usize {
        match self.tether.carrier {
            Carrier::Socket | Carrier::Jump(_) => 1,
            Carrier::Program { .. } => 4,
        }
    }
}
