//! The keys that a run can log in with.

use std::collections::HashMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use russh::keys::agent::AgentIdentity;
use russh::keys::signature::Signer;
use russh::keys::ssh_encoding::Encode;
use russh::keys::{Algorithm, Certificate, HashAlg, PrivateKey, PublicKey, decode_secret_key};
use tokio::sync::OnceCell;

use super::agent;
use crate::text::file;
use crate::transport::questions::Questions;
use crate::transport::ssh::locked;
use crate::transport::ssh::route::KeySources;
use crate::transport::{Failure, FailureKind, Secret};

const PASSPHRASE_TRIES: usize = 3;

/// `None` if there is no such file; an error says why it is of no use.
type ReadKey = Result<Option<Arc<KeyFile>>, String>;

/// Reads each file and asks each agent once.
#[derive(Default)]
pub struct Keyring {
    files: Mutex<HashMap<PathBuf, ReadKey>>,
    agents: tokio::sync::Mutex<HashMap<PathBuf, Result<Vec<AgentIdentity>, String>>>,
    /// Whatever last worked is offered first, as servers allow only a few tries.
    favourites: Mutex<Vec<AgentIdentity>>,
    /// Held by the first login that has a choice of keys, so that the others learn from it.
    pub scout: tokio::sync::Mutex<bool>,
}

#[derive(Default)]
pub struct FoundKeys {
    /// Best first.
    pub keys: Vec<LoginKey>,
    /// Why others are of no use.
    pub notes: Vec<String>,
    /// A key that OpenSSH could use and this client cannot.
    pub key_for_openssh: Option<String>,
}

pub struct LoginKey {
    /// Unknown for an encrypted PEM file with no `.pub` beside it, until it is unlocked.
    pub identity: Option<AgentIdentity>,
    pub holder: KeyHolder,
}

#[derive(Clone)]
pub enum KeyHolder {
    Agent(PathBuf),
    File(Arc<KeyFile>),
}

impl fmt::Display for KeyHolder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Agent(_) => f.write_str("the agent"),
            Self::File(file) => f.write_str(&file.name),
        }
    }
}

pub struct KeyFile {
    name: String,
    text: Secret,
    public: Option<PublicKey>,
    private: OnceCell<Result<Arc<PrivateKey>, String>>,
}

impl Keyring {
    pub async fn keys(&self, sources: &KeySources, data: Option<&Secret>) -> Result<FoundKeys, Failure> {
        let mut found = FoundKeys::default();
        let mut in_agent = Vec::new();
        if let Some(socket) = &sources.agent {
            match self.agent(socket).await {
                Ok(identities) => in_agent.extend(identities.into_iter().map(|identity| (identity, socket))),
                Err(why) => found.notes.push(format!("the agent cannot be used: {why}")),
            }
        }
        let agent_key =
            |(identity, socket): (_, &PathBuf)| LoginKey::new(Some(identity), KeyHolder::Agent(socket.clone()));
        let mut keys = Vec::new();
        for file in self.files(sources, data, &mut found.notes)? {
            let public = file.public.as_ref().map(PublicKey::key_data);
            let is_same = |(identity, _): &mut (AgentIdentity, _)| Some(identity.public_key().key_data()) == public;
            let held: Vec<_> = in_agent.extract_if(.., is_same).map(agent_key).collect();
            let holder = match held.first() {
                // The agent spares the user a passphrase, but is slower than a key that needs none.
                Some(key) if file.unlocked().is_none() || file.is_on_a_token() => key.holder.clone(),
                None if file.is_on_a_token() => {
                    found.key_for_openssh = Some(format!("{} is on a security key, and not in the agent", file.name));
                    continue;
                }
                _ => KeyHolder::File(file.clone()),
            };
            let paths = sources.certificates.iter().cloned().chain([format!("{}-cert.pub", file.name).into()]);
            let certificates = certificates(paths).filter(|certificate| Some(certificate.public_key()) == public);
            keys.extend(certificates.map(|certificate| LoginKey::new(Some(certificate.into()), holder.clone())));
            keys.extend(held.into_iter().filter(|key| matches!(key.identity, Some(AgentIdentity::Certificate { .. }))));
            keys.push(LoginKey::new(file.public.clone().map(Into::into), holder));
        }
        // A `CertificateFile` names its key too, which only the agent may have.
        for certificate in certificates(sources.certificates.iter().cloned()) {
            let holds_key = |(identity, _): &&(AgentIdentity, _)| matches!(identity, AgentIdentity::PublicKey { key, .. } if key.key_data() == certificate.public_key());
            if let Some((_, socket)) = in_agent.iter().find(holds_key) {
                keys.push(agent_key((certificate.into(), socket)));
            }
        }
        if !sources.files_only {
            keys.extend(in_agent.into_iter().map(agent_key));
        }
        keys.sort_by_key(LoginKey::needs_passphrase);
        self.put_favourites_first(&mut keys);
        Ok(FoundKeys { keys, ..found })
    }

    fn files(
        &self,
        sources: &KeySources,
        data: Option<&Secret>,
        notes: &mut Vec<String>,
    ) -> Result<Vec<Arc<KeyFile>>, Failure> {
        let unusable =
            |why| Failure::new(FailureKind::AuthError, why).cure("Check the private key's path and contents.");
        let mut files = Vec::new();
        if let Some(text) = data {
            // Named by its contents, so that a passphrase is asked for once for each key.
            let digest = aws_lc_rs::digest::digest(&aws_lc_rs::digest::SHA256, text.expose().as_bytes());
            let parse = || KeyFile::parse("key-data".into(), text.clone(), None).map(Some);
            let file = locked(&self.files).entry(hex::encode(digest).into()).or_insert_with(parse).clone();
            files.extend(file.map_err(unusable)?);
        }
        if let Some(path) = &sources.named_file {
            let missing = || format!("the private key {} does not exist", path.display());
            files.push(self.file(path).and_then(|file| file.ok_or_else(missing)).map_err(unusable)?);
        }
        for path in sources.files.iter().filter(|path| Some(*path) != sources.named_file.as_ref()) {
            match self.file(path) {
                Ok(file) => files.extend(file),
                Err(why) => notes.push(why),
            }
        }
        Ok(files)
    }

    fn file(&self, path: &Path) -> ReadKey {
        let read = || {
            let name = path.display().to_string();
            let public = file::read(Path::new(&format!("{name}.pub"))).ok();
            let Some(text) = file::read_if_present(path).map_err(|problem| problem.cause)?.or(public.clone()) else {
                return Ok(None);
            };
            KeyFile::parse(name, Secret::new(text), public.as_deref()).map(Some)
        };
        locked(&self.files).entry(path.into()).or_insert_with(read).clone()
    }

    async fn agent(&self, socket: &Path) -> Result<Vec<AgentIdentity>, String> {
        let mut agents = self.agents.lock().await;
        if !agents.contains_key(socket) {
            agents.insert(socket.into(), agent::identities(socket).await);
        }
        agents[socket].clone()
    }

    pub fn put_favourites_first(&self, keys: &mut [LoginKey]) {
        let favourites = locked(&self.favourites);
        let rank = |identity: &AgentIdentity| favourites.iter().position(|known| is_same_identity(known, identity));
        keys.sort_by_cached_key(|key| key.identity.as_ref().and_then(rank).unwrap_or(usize::MAX));
    }

    pub fn favour(&self, identity: &AgentIdentity) {
        let mut favourites = locked(&self.favourites);
        favourites.retain(|favourite| !is_same_identity(favourite, identity));
        favourites.insert(0, identity.clone());
    }
}

pub fn is_same_identity(a: &AgentIdentity, b: &AgentIdentity) -> bool {
    std::mem::discriminant(a) == std::mem::discriminant(b) && a.public_key().key_data() == b.public_key().key_data()
}

fn certificates(paths: impl Iterator<Item = PathBuf>) -> impl Iterator<Item = Certificate> {
    paths.filter_map(|path| Certificate::from_openssh(file::read(&path).ok()?.trim()).ok())
}

impl LoginKey {
    fn new(identity: Option<AgentIdentity>, holder: KeyHolder) -> Self {
        Self { identity, holder }
    }

    fn needs_passphrase(&self) -> bool {
        matches!(&self.holder, KeyHolder::File(file) if file.unlocked().is_none())
    }
}

impl KeyFile {
    /// `text` may be a public key, which picks one of the agent's.
    fn parse(name: String, text: Secret, public: Option<&str>) -> Result<Arc<Self>, String> {
        let pem = text.expose();
        let parse_public = |text: &str| PublicKey::from_openssh(text.trim()).ok();
        let (public, private) = match decode_secret_key(pem, None) {
            Ok(key) => (Some(key.public_key().clone()), Some(Ok(Arc::new(key)))),
            Err(error) => match (PrivateKey::from_openssh(pem), parse_public(pem)) {
                (Ok(encrypted), _) => (Some(encrypted.public_key().clone()), None),
                (_, Some(public)) => (Some(public), None),
                _ if pem.contains("ENCRYPTED") => (public.and_then(parse_public), None),
                _ => return Err(format!("{name} is not a private key that can be read ({error})")),
            },
        };
        Ok(Arc::new(Self { name, text, public, private: OnceCell::new_with(private) }))
    }

    /// The file of an `-sk` key holds only a handle, which cannot sign.
    fn is_on_a_token(&self) -> bool {
        let algorithm = self.public.as_ref().map(PublicKey::algorithm);
        matches!(algorithm, Some(Algorithm::SkEd25519 | Algorithm::SkEcdsaSha2NistP256))
    }

    pub fn unlocked(&self) -> Option<Arc<PrivateKey>> {
        self.private.get()?.clone().ok()
    }

    /// Asks for the passphrase if there is one, once for the whole run.
    pub async fn unlock(&self, questions: &Questions) -> Result<Arc<PrivateKey>, String> {
        let unlocking = async {
            let name = &self.name;
            if !self.text.expose().contains("PRIVATE KEY") {
                return Err(format!("{name} is only a public key, and the agent does not hold its private half"));
            }
            for again in [""].into_iter().chain(["That was wrong. "; PASSPHRASE_TRIES - 1]) {
                let Some(passphrase) = questions.ask(&format!("{again}Passphrase for {name}")).await else {
                    return Err(format!("{name} needs a passphrase: load it with ssh-add, or use a terminal"));
                };
                let text = self.text.clone();
                let decrypting = move || decode_secret_key(text.expose(), Some(passphrase.expose()));
                if let Ok(Ok(key)) = tokio::task::spawn_blocking(decrypting).await {
                    return Ok(Arc::new(key));
                }
            }
            Err(format!("the passphrase for {name} was wrong"))
        };
        self.private.get_or_init(|| unlocking).await.clone()
    }
}

/// Returns `request` with its signature appended.
pub fn sign(key: &PrivateKey, hash: Option<HashAlg>, mut request: Vec<u8>) -> Result<Vec<u8>, String> {
    let signature = match key.key_data().rsa() {
        Some(rsa) => (rsa, hash).try_sign(&request),
        None => key.try_sign(&request),
    };
    let signature =
        signature.map_err(|_| format!("a {} key cannot sign here: load it with ssh-add", key.algorithm()))?;
    signature.encode_prefixed(&mut request).map_err(|error| error.to_string())?;
    Ok(request)
}
