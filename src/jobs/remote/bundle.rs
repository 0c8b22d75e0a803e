//! Local files, frozen once so that every node gets the same bytes.

use std::fs::{File, Metadata};
use std::io::{self, BufWriter, Read, Write};
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use aws_lc_rs::digest;
use bytes::Bytes;
use futures::StreamExt;
use tar::{EntryType, Header};
use tokio::io::AsyncRead;
use tokio_util::io::StreamReader;

use crate::problem::{Problem, Result, ResultExt};
use crate::run::NodeProgress;

const CHUNK: u64 = 64 << 10;
/// Below this a transfer is over before anybody could read about it.
const SIZE_WORTH_PROGRESS: u64 = 256 << 10;

/// A file, a folder without its contents, or a symbolic link.
pub struct BundleEntry {
    pub path: PathBuf,
    /// Where it goes, below the folder that the bundle is unpacked in.
    pub name: PathBuf,
    pub metadata: Metadata,
    pub is_program: bool,
}

impl BundleEntry {
    /// `root` and all below it, in a fixed order, as far as `keep` lets in. `name` stands for `root`.
    pub fn walk(
        root: &Path,
        name: &Path,
        follow_links: bool,
        mut keep: impl FnMut(&Path) -> bool,
    ) -> Result<Vec<Self>> {
        let below = |path: &Path| path.strip_prefix(root).unwrap_or(path).to_owned();
        let walk = walkdir::WalkDir::new(root).follow_links(follow_links).sort_by_file_name().into_iter();
        let member = |entry: Result<walkdir::DirEntry, _>| -> io::Result<Self> {
            let path = entry?.into_path();
            let metadata = if follow_links || path == root { path.metadata() } else { path.symlink_metadata() }?;
            Ok(Self { name: name.join(below(&path)).components().collect(), path, metadata, is_program: false })
        };
        let members = walk.filter_entry(|entry| entry.depth() == 0 || keep(&below(entry.path()))).map(member);
        members.collect::<io::Result<_>>().or_usage(format!("cannot read {}", root.display()))
    }

    fn append_to(&self, archive: &mut tar::Builder<impl Write>) -> io::Result<()> {
        let mut header = Header::new_gnu();
        let kind = self.metadata.file_type();
        // Its owner must be able to empty a folder, or it could not be cleaned up.
        header.set_mode(self.metadata.mode() & 0o777 | if kind.is_dir() || self.is_program { 0o700 } else { 0 });
        header.set_mtime(self.metadata.mtime().try_into().unwrap_or_default());
        header.set_uid(0);
        header.set_gid(0);
        header.set_size(if kind.is_file() { self.metadata.len() } else { 0 });
        if kind.is_symlink() {
            header.set_entry_type(EntryType::Symlink);
            archive.append_link(&mut header, &self.name, self.path.read_link()?)
        } else if kind.is_dir() {
            header.set_entry_type(EntryType::Directory);
            archive.append_data(&mut header, Path::new(".").join(&self.name), io::empty())
        } else if kind.is_file() {
            let mut content = File::open(&self.path)?.take(self.metadata.len());
            archive.append_data(&mut header, &self.name, &mut content)?;
            if content.limit() == 0 { Ok(()) } else { Err(io::Error::other("it changed while it was read")) }
        } else {
            Err(io::Error::other("it is not a file, a folder or a link"))
        }
    }
}

#[derive(Clone)]
pub struct Bundle {
    /// Files, each with the length that is sent of it.
    parts: Vec<(Arc<File>, u64)>,
    /// The permissions of a lone file, which needs no tar on the node. `None` for an archive.
    mode: Option<u32>,
    digest: String,
}

impl Bundle {
    pub fn of_file(path: &Path, mode: u32) -> Result<Self> {
        if !path.is_file() {
            return Err(Problem::usage(format!("{} is not a file", path.display())).next("Check the path."));
        }
        Self::freeze(Some(mode), |copy| {
            let copied = File::open(path).and_then(|mut file| io::copy(&mut file, copy));
            copied.map(drop).or_usage(format!("cannot copy {}", path.display()))
        })
    }

    pub fn of_text(text: &str, mode: u32) -> Result<Self> {
        Self::freeze(Some(mode), |copy| copy.write_all(text.as_bytes()).or_failed("cannot write a temporary file"))
    }

    /// Puts it at `place` on this machine, as `receive` would on a node.
    pub fn unpack(&self, place: &Path) -> io::Result<()> {
        let bytes = self.chunks().collect::<io::Result<Vec<_>>>()?.concat();
        match self.mode {
            Some(mode) => File::options().write(true).create_new(true).mode(mode).open(place)?.write_all(&bytes),
            None => tar::Archive::new(&bytes[..]).unpack(place),
        }
    }

    pub fn of_members(members: &[BundleEntry]) -> Result<Self> {
        Self::archive(members, None)
    }

    /// This archive, followed by more members and a private file with this name and text. It copies only those.
    pub fn and(&self, members: &[BundleEntry], name: &str, text: &str) -> Result<Self> {
        /// Two empty blocks.
        const END_MARK: u64 = 1024;
        let mut whole = Self::archive(members, Some((name, text)))?;
        whole.parts.splice(..0, self.parts.iter().map(|(file, size)| (file.clone(), size - END_MARK)));
        Ok(whole)
    }

    fn archive(members: &[BundleEntry], file: Option<(&str, &str)>) -> Result<Self> {
        Self::freeze(None, |copy| {
            let mut archive = tar::Builder::new(copy);
            for member in members {
                member.append_to(&mut archive).or_usage(format!("cannot copy {}", member.path.display()))?;
            }
            if let Some((name, text)) = file {
                let mut header = Header::new_gnu();
                header.set_mode(0o600);
                header.set_uid(0);
                header.set_gid(0);
                header.set_size(text.len() as u64);
                archive.append_data(&mut header, name, text.as_bytes()).or_failed("cannot write a temporary file")?;
            }
            archive.finish().or_failed("cannot write a temporary file")
        })
    }

    fn freeze(mode: Option<u32>, fill: impl FnOnce(&mut Hashed) -> Result<()>) -> Result<Self> {
        let no_room = |error| {
            Problem::failed(format!("cannot write a temporary file: {error}")).next("Set TMPDIR to a folder with room.")
        };
        let file = BufWriter::new(tempfile::tempfile().map_err(no_room)?);
        let mut hashed = Hashed { file, hash: digest::Context::new(&digest::SHA256), size: 0 };
        fill(&mut hashed)?;
        let copy = Arc::new(hashed.file.into_inner().map_err(|failure| no_room(failure.into_error()))?);
        Ok(Self { parts: vec![(copy, hashed.size)], mode, digest: hex::encode(hashed.hash.finish()) })
    }

    pub fn size(&self) -> u64 {
        self.parts.iter().map(|(_, size)| size).sum()
    }

    /// The SHA-256 of what is sent.
    pub fn digest(&self) -> &str {
        &self.digest
    }

    pub(super) fn mode(&self) -> String {
        self.mode.map_or("tar".into(), |mode| format!("{:o}", mode & 0o777))
    }

    fn chunks(&self) -> impl Iterator<Item = io::Result<Bytes>> + Send + use<> {
        self.parts.clone().into_iter().flat_map(|(file, size)| {
            (0..size).step_by(CHUNK as usize).map(move |offset| {
                let mut chunk = vec![0; CHUNK.min(size - offset) as usize];
                file.read_exact_at(&mut chunk, offset).map(|()| Bytes::from(chunk))
            })
        })
    }

    pub(super) fn reader(&self, head: String, progress: NodeProgress) -> Box<dyn AsyncRead + Send + Unpin> {
        let size = self.size();
        let chunks = (0..).step_by(CHUNK as usize).zip(self.chunks()).map(move |(sent, chunk)| {
            if size >= SIZE_WORTH_PROGRESS {
                progress.bytes("sending", sent, Some(size));
            }
            chunk
        });
        Box::new(StreamReader::new(futures::stream::iter([Ok(head.into())]).chain(futures::stream::iter(chunks))))
    }
}

struct Hashed {
    file: BufWriter<File>,
    hash: digest::Context,
    size: u64,
}

impl Write for Hashed {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.file.write(bytes)?;
        self.hash.update(&bytes[..written]);
        self.size += written as u64;
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}
