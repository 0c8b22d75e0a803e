//! Copies a file or folder from each node into a local folder of its own.

use std::fs::{self, DirBuilder};
use std::io::{self, BufReader, Read, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Component, Path, PathBuf};

use async_trait::async_trait;
use serde_json::json;
use tar::EntryType;
use tempfile::NamedTempFile;

use super::{Complaint, failure};
use crate::jobs::ExecOptions;
use crate::jobs::remote::Script;
use crate::problem::{Result, ResultExt};
use crate::run::{Abort, NodeRun, Step, StepResult, StepSpec};
use crate::text;
use crate::transport::Stream;

pub struct DownloadStep {
    source: String,
    destination: PathBuf,
    options: ExecOptions,
}

impl DownloadStep {
    pub fn new(source: &str, destination: PathBuf, options: ExecOptions) -> Result<Self> {
        super::check_remote_path(source)?;
        Ok(Self { source: source.into(), destination, options })
    }
}

#[async_trait]
impl Step for DownloadStep {
    fn spec(&self) -> StepSpec {
        let recipe = json!({"destination": self.destination.to_string_lossy()});
        StepSpec { recipe, ..self.options.spec("download", &self.source) }
    }

    async fn run(&self, node: &mut NodeRun) -> Result<StepResult, Abort> {
        let mut spool =
            Spool::new(&self.destination).or_failed(format!("cannot write in {}", self.destination.display()))?;
        let mut complaint = Complaint::default();
        let progress = node.progress().clone();
        let has_tty = node.target().login.tty == Some(true);
        let script = Script::new("download", include_str!("download.sh"), &self.options.run_as, node);
        let script = script.set("PATH", &self.source).set("HIDE_STDERR", if has_tty { "1" } else { "" });
        let ended = script.run(node, |stream, bytes, pane| {
            if stream == Stream::Stdout && spool.take(bytes) {
                progress.bytes("receiving", spool.size, None);
            } else {
                complaint.add(bytes);
                pane.write(stream, bytes);
            }
        });
        if ended.await? != 0 {
            return Ok(complaint.into_result("download"));
        }
        let folder = self.destination.join(text::file_name(&node.target().name));
        let path = Path::new(&self.source).file_name().map_or(folder.join("download"), |name| folder.join(name));
        let size = spool.size;
        let place = path.clone();
        let stored = tokio::task::spawn_blocking(move || spool.store(&folder, &place)).await;
        match stored.unwrap_or_else(|error| Err(error.into())) {
            Ok(0) => {}
            Ok(count) => node.pane().say(&format!("left out {}", text::count_of(count, "link or special file"))),
            Err(error) => {
                node.pane().say(&format!("cannot store {}: {error}", path.display()));
                return Ok(failure("download", &error.to_string()));
            }
        }
        node.pane().say(&format!("Downloaded '{}' into '{}'", self.source, self.destination.display()));
        let message = format!("Downloaded '{}:{}' to '{}'", node.target().host, self.source, path.display());
        let result = StepResult::ok(format!("received {}", text::bytes(size)));
        Ok(result.with("path", path.to_string_lossy()).with("_output", message))
    }
}

/// Holds what arrives until it is whole, so that a broken download replaces nothing.
struct Spool {
    file: NamedTempFile,
    /// The node's first byte: `f` before a file, `d` before a folder's archive.
    kind: Option<u8>,
    size: u64,
    fault: Option<io::Error>,
}

impl Spool {
    fn new(folder: &Path) -> io::Result<Self> {
        fs::create_dir_all(folder)?;
        Ok(Self { file: NamedTempFile::with_prefix_in(".pupdeck.", folder)?, kind: None, size: 0, fault: None })
    }

    /// False for what is not content: with a terminal, a complaint comes this way too.
    fn take(&mut self, mut bytes: &[u8]) -> bool {
        if self.kind.is_none() {
            let Some((&kind @ (b'f' | b'd'), rest)) = bytes.split_first() else { return false };
            self.kind = Some(kind);
            bytes = rest;
        }
        self.size += bytes.len() as u64;
        self.fault = self.fault.take().or_else(|| self.file.write_all(bytes).err());
        true
    }

    /// Gives the number of entries left out.
    fn store(self, folder: &Path, path: &Path) -> io::Result<usize> {
        self.fault.map_or(Ok(()), Err)?;
        // Private, since run-as can fetch what only root may read.
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        match self.kind {
            Some(b'f') => self.file.persist(path).map(|_| 0).map_err(|failure| failure.error),
            Some(_) => unpack(BufReader::new(self.file.reopen()?), path),
            None => Err(io::Error::other("the node sent nothing")),
        }
    }
}

/// Makes only files and folders, so that no later entry can be led out of `folder` through a link.
fn unpack(archive: impl Read, folder: &Path) -> io::Result<usize> {
    let inside = |name: &Path| {
        let stays = name.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
        let escapes = || io::Error::other(format!("the node sent the name {}, which leads outside", name.display()));
        stays.then(|| folder.join(name)).ok_or_else(escapes)
    };
    fs::create_dir_all(folder)?;
    let mut left_out = 0;
    for entry in tar::Archive::new(archive).entries()? {
        let mut entry = entry?;
        let path = inside(&entry.path()?)?;
        match (entry.header().entry_type(), entry.link_name()?.map(|name| name.into_owned())) {
            (EntryType::Directory, _) => fs::create_dir_all(path)?,
            (EntryType::Regular, _) => drop(entry.unpack_in(folder)?),
            (EntryType::Link, Some(twin)) if inside(&twin)?.is_file() && inside(&twin)? != path => {
                let _ = fs::remove_file(&path);
                fs::hard_link(inside(&twin)?, path)?;
            }
            _ => left_out += 1,
        }
    }
    Ok(left_out)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn archive(entries: &[(EntryType, &str, &str)]) -> Vec<u8> {
        let mut archive = tar::Builder::new(Vec::new());
        for (kind, name, link) in entries {
            let mut header = tar::Header::new_old();
            header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
            header.as_old_mut().linkname[..link.len()].copy_from_slice(link.as_bytes());
            header.set_entry_type(*kind);
            header.set_mode(0o644);
            header.set_size(0);
            header.set_cksum();
            archive.append(&header, io::empty()).unwrap();
        }
        archive.into_inner().unwrap()
    }

    #[test]
    fn no_name_or_link_leads_out_of_the_folder() {
        let root = tempfile::tempdir().unwrap();
        let folder = root.path().join("node");
        let absolute = root.path().join("out").display().to_string();
        for entry in
            [(EntryType::Regular, "../out", ""), (EntryType::Regular, &absolute, ""), (EntryType::Link, "a", "../x")]
        {
            assert!(unpack(&*archive(&[entry]), &folder).unwrap_err().to_string().contains("leads outside"));
        }
        let through_link = archive(&[(EntryType::Symlink, "up", ".."), (EntryType::Regular, "up/out", "")]);
        assert_eq!(unpack(&*through_link, &folder).unwrap(), 1);
        assert!(folder.join("up/out").is_file() && !root.path().join("out").exists());
    }
}
