//! OpenSSH's known_hosts files. russh's own matcher misses wildcards and accepts revoked keys.
//!
//! Start at [`KnownHosts`], which reads the files. `records.rs` judges a key by them.

mod records;

use std::fs::{DirBuilder, File, OpenOptions};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::{DirBuilderExt, FileExt, OpenOptionsExt};
use std::path::Path;

use aws_lc_rs::hmac;
use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use russh::keys::ssh_key::public::KeyData;
use russh::keys::{Certificate, PublicKey};

use self::records::KeyMarker;
pub use self::records::{KeyVerdict, KnownHost, KnownKeys};
use super::{pattern, random};

const SIZE_LIMIT: u64 = 64 << 20;

/// One file. As in OpenSSH, a line that makes no sense is passed over, unless it was meant to revoke a key.
#[derive(Default)]
pub struct KnownHosts {
    name: String,
    lines: Vec<Line>,
    damaged: Vec<usize>,
}

struct Line {
    number: usize,
    role: KeyMarker,
    hosts: Hosts,
    key: KeyData,
}

enum Hosts {
    Patterns(String),
    Hashed { salt: Vec<u8>, hash: Vec<u8> },
}

impl KnownHosts {
    /// A missing file is an empty one. One that cannot be read is an error, as it may revoke a key.
    pub fn read(path: &Path) -> io::Result<Self> {
        match read_text(path) {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(Self::default()),
            text => Self::parse(&text?, &path.display().to_string()),
        }
    }

    /// A `RevokedHostKeys` file: one public key a line.
    pub fn read_revoked(path: &Path) -> io::Result<Self> {
        let text = read_text(path)?;
        let revocation = |key| if is_entry(key) { format!("@revoked * {key}\n") } else { "\n".into() };
        Self::parse(&text.lines().map(revocation).collect::<String>(), &path.display().to_string())
    }

    fn parse(text: &str, name: &str) -> io::Result<Self> {
        let mut file = Self { name: name.into(), ..Self::default() };
        for (text, number) in text.lines().zip(1..).filter(|(text, _)| is_entry(text)) {
            match Line::parse(text, number) {
                Some(line) => file.lines.push(line),
                // Its marker may be what is damaged, and it may have been about any host.
                None if text.trim_start().to_ascii_lowercase().starts_with("@rev") => {
                    return Err(io::Error::other(format!("line {number} should revoke a key, but is damaged")));
                }
                None => file.damaged.push(number),
            }
        }
        Ok(file)
    }

    /// What the file says of a host, named in lower case as `name` or `[name]:port`.
    pub fn about<'a>(&'a self, host: &'a str) -> impl Iterator<Item = KnownHost> + 'a {
        let record = |line: &Line| KnownHost { role: line.role, key: line.key.clone(), place: self.place(line.number) };
        self.lines.iter().filter(|line| line.hosts.include(host)).map(record)
    }

    /// Names the first line that was passed over.
    pub fn damage(&self) -> Option<String> {
        let (&first, others) = self.damaged.split_first()?;
        let more = if others.is_empty() { String::new() } else { format!(" (and {} more)", others.len()) };
        Some(format!("{} is damaged, so it is ignored{more}", self.place(first)))
    }

    fn place(&self, line: usize) -> String {
        format!("{}, line {line}", self.name)
    }
}

/// Whether a `RevokedHostKeys` file is in OpenSSH's binary form, which only OpenSSH reads.
pub fn is_binary_revocation_list(path: &Path) -> bool {
    let mut start = [0; 6];
    File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == *b"SSHKRL"
}

fn is_entry(line: &str) -> bool {
    line.trim_start().starts_with(|c| c != '#')
}

/// Comments may be in any encoding; names and keys are ASCII.
fn read_text(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    if File::open(path)?.take(SIZE_LIMIT + 1).read_to_end(&mut bytes)? as u64 > SIZE_LIMIT {
        return Err(io::Error::other(format!("it is larger than the limit of {}", crate::text::bytes(SIZE_LIMIT))));
    }
    if bytes.starts_with(b"\xff\xfe") || bytes.starts_with(b"\xfe\xff") {
        return Err(io::Error::other("it is UTF-16 text, not UTF-8"));
    }
    Ok(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').into())
}

impl Line {
    fn parse(line: &str, number: usize) -> Option<Self> {
        let mut words = line.split_ascii_whitespace();
        let first = words.next()?;
        let (role, hosts) = match first.to_ascii_lowercase().as_str() {
            "@cert-authority" => (KeyMarker::Authority, words.next()?),
            "@revoked" => (KeyMarker::Revoked, words.next()?),
            _ if first.starts_with('@') => return None,
            _ => (KeyMarker::HostKey, first),
        };
        let hosts = match hosts.strip_prefix("|1|") {
            Some(hashed) => {
                let (salt, hash) = hashed.split_once('|')?;
                Hosts::Hashed { salt: BASE64.decode(salt).ok()?, hash: BASE64.decode(hash).ok()? }
            }
            None => Hosts::Patterns(hosts.to_ascii_lowercase()),
        };
        let key = PublicKey::from_bytes(&BASE64.decode(words.nth(1)?).ok()?).ok()?;
        // Revoking a certificate revokes the key in it, which is what a host's is compared with.
        let certified = key.key_data().certificate().filter(|_| role == KeyMarker::Revoked);
        let key = certified.map_or(key.key_data(), Certificate::public_key).clone();
        Some(Self { number, role, hosts, key })
    }
}

impl Hosts {
    fn include(&self, host: &str) -> bool {
        match self {
            Self::Patterns(patterns) => pattern::list_matches(patterns.split(','), host),
            Self::Hashed { salt, hash } => hash_name(salt, host).as_ref() == hash.as_slice(),
        }
    }
}

fn hash_name(salt: &[u8], host: &str) -> hmac::Tag {
    hmac::sign(&hmac::Key::new(hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY, salt), host.as_bytes())
}

/// Adds a host's key to a file.
pub fn append(path: &Path, host: &str, key: &KeyData, hashed: bool) -> io::Result<()> {
    let salt = random::<20>();
    let name = match hashed {
        true => format!("|1|{}|{}", BASE64.encode(salt), BASE64.encode(hash_name(&salt, host))),
        false => host.into(),
    };
    let key = PublicKey::from(key.clone()).to_openssh().map_err(io::Error::other)?;
    path.parent().map_or(Ok(()), |folder| DirBuilder::new().recursive(true).mode(0o700).create(folder))?;
    let mut file = OpenOptions::new().read(true).append(true).create(true).mode(0o600).open(path)?;
    let mut last_byte = [b'\n'];
    file.read_at(&mut last_byte, file.metadata()?.len().saturating_sub(1))?;
    let line_break = if last_byte == [b'\n'] { "" } else { "\n" };
    file.write_all(format!("{line_break}{name} {key}\n").as_bytes())
}

#[cfg(test)]
mod tests {
    use std::sync::LazyLock;

    use proptest::prelude::*;
    use proptest::sample::Index;
    use russh::keys::ssh_key::private::Ed25519Keypair;

    use super::*;

    fn key(seed: u8) -> PublicKey {
        KeyData::from(Ed25519Keypair::from_seed(&[seed; 32]).public).into()
    }

    fn line(hosts: &str, seed: u8) -> String {
        format!("{hosts} {} a comment\n", key(seed).to_openssh().unwrap())
    }

    fn judge(file: &KnownHosts, host: &str, seed: u8) -> KeyVerdict {
        KnownKeys(file.about(host).collect()).judge(&key(seed).into(), host, 0)
    }

    fn saved(bytes: &[u8]) -> io::Result<KnownHosts> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, bytes).unwrap();
        KnownHosts::read(file.path())
    }

    #[test]
    fn patterns_ports_and_several_keys_match() {
        let text = line("*.Example.com,!db*", 1) + &line("[web]:2200\t", 2) + &line("[web]:2200", 3);
        let file = KnownHosts::parse(&text, "f").unwrap();
        assert_eq!(judge(&file, "a.example.com", 1), KeyVerdict::Trusted);
        assert_eq!(judge(&file, "a.example.com", 2), KeyVerdict::Changed { place: "f, line 1".into() });
        assert_eq!(judge(&file, "db.example.com", 1), KeyVerdict::Unknown);
        assert_eq!(judge(&file, "[web]:2200", 3), KeyVerdict::Trusted);
        assert_eq!(judge(&file, "web", 3), KeyVerdict::Unknown);
    }

    #[test]
    fn revocation_beats_a_plain_line_and_an_authority_is_no_host_key() {
        let file =
            KnownHosts::parse(&(line("web", 1) + &line("@revoked *", 1) + &line("@cert-authority *", 2)), "f").unwrap();
        assert_eq!(judge(&file, "web", 1), KeyVerdict::Revoked { place: "f, line 2".into() });
        assert_eq!(judge(&file, "db", 2), KeyVerdict::Unknown);
    }

    #[test]
    fn damaged_lines_are_named_and_hide_no_others() {
        let text = format!("# keys\n\ndb ssh-ed25519 AAAA\n{}{}", line("|1|salt", 2), line("web", 1));
        let file = KnownHosts::parse(&text, "f").unwrap();
        assert_eq!(file.damage().unwrap(), "f, line 3 is damaged, so it is ignored (and 1 more)");
        assert_eq!(judge(&file, "web", 1), KeyVerdict::Trusted);
        assert_eq!(KnownHosts::parse(&line("web", 1), "f").unwrap().damage(), None);
    }

    #[test]
    fn a_damaged_revocation_is_an_error() {
        for damaged in [line("@revoked", 1), line("@revoke *", 1), line("@revoked *", 1).replace("AAAAC3", "AAAC3")] {
            let error = KnownHosts::parse(&(line("web", 1) + &damaged), "f").err().unwrap();
            assert_eq!(error.to_string(), "line 2 should revoke a key, but is damaged", "{damaged}");
        }
    }

    #[test]
    fn a_list_of_revoked_keys_may_have_comments_but_no_damage() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let list = format!("# stolen\n\n{}", line("", 1));
        std::fs::write(&file, &list).unwrap();
        let place = format!("{}, line 3", file.path().display());
        assert_eq!(judge(&KnownHosts::read_revoked(file.path()).unwrap(), "web", 1), KeyVerdict::Revoked { place });
        std::fs::write(&file, list + "ssh-ed25519 AAAA").unwrap();
        assert!(KnownHosts::read_revoked(file.path()).err().unwrap().to_string().starts_with("line 4 "));
    }

    #[test]
    fn files_from_other_editors_read_the_same_or_say_why_not() {
        let text = format!("\u{feff}{}\n  \n# caf", line("web", 1)).replace('\n', "\r\n");
        assert_eq!(judge(&saved(&[text.as_bytes(), b"\xe9"].concat()).unwrap(), "web", 1), KeyVerdict::Trusted);
        assert!(saved(b"\xff\xfew\0").err().unwrap().to_string().contains("UTF-16"));
        assert!(KnownHosts::read(Path::new("/dev/zero")).err().unwrap().to_string().contains("limit"));
    }

    #[test]
    fn appending_keeps_an_unfinished_last_line_whole() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, line("web", 1).trim_end()).unwrap();
        append(file.path(), "db", key(2).key_data(), true).unwrap();
        let read = KnownHosts::read(file.path()).unwrap();
        assert_eq!([judge(&read, "web", 1), judge(&read, "db", 2)], [KeyVerdict::Trusted, KeyVerdict::Trusted]);
        assert_eq!(judge(&read, "other", 2), KeyVerdict::Unknown);
    }

    /// Where to damage a file, how many bytes to take out there, and what to put in their place.
    fn damage() -> impl Strategy<Value = (Index, usize, Option<u8>)> {
        let byte = prop_oneof![any::<u8>(), prop::sample::select(&b" \t\n\r|*?!,@#=[]"[..])];
        (any::<Index>(), 0..2_usize, prop::option::of(byte))
    }

    static CLEAN: LazyLock<String> = LazyLock::new(|| {
        [line("w*b,!db", 1), line("@revoked *", 2), line("@cert-authority *", 9), line("|1|c2FsdA==|aGFzaA==", 3)]
            .concat()
    });

    proptest! {
        #![proptest_config(crate::seeded::cases(2_000))]

        #[test]
        fn no_damage_panics_or_makes_a_stranger_trusted(damages in prop::collection::vec(damage(), 1..8)) {
            let mut bytes = CLEAN.clone().into_bytes();
            for (place, removed, added) in damages {
                let at = place.index(bytes.len());
                bytes.splice(at..at + removed, added);
            }
            let file = KnownHosts::parse(&String::from_utf8_lossy(&bytes), "f").unwrap_or_default();
            prop_assert_ne!(judge(&file, "web", 4), KeyVerdict::Trusted);
        }
    }
}
