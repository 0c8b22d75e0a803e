//! A node's output file: frames of one kind byte, a little-endian 32-bit length and that many bytes.

use std::collections::VecDeque;
use std::fs::{File, Permissions};
use std::io::{self, BufReader, ErrorKind, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use aws_lc_rs::digest;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::event::OutputPart;
use super::{Journal, RunId, open_regular};
use crate::problem::{Problem, Result};
use crate::text;

/// In the place of a node, for what an evaluated plan says and returns.
pub const PLAN_LOG: usize = u32::MAX as usize;
/// The end of a long output usually says what went wrong, so this much of it is kept as well.
const TAIL: usize = 64 << 10;
/// The kind of a frame of random bytes, which readers skip.
const SALT: u8 = b'x';
const FRAME_HEAD: usize = 5;
const LONGEST_FRAME: u32 = 64 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::FromRepr)]
#[repr(u8)]
pub enum Frame {
    Stdout = b'o',
    Stderr = b'e',
    /// A line of pupdeck's own.
    Note = b'n',
    /// A line that says how much output is missing here.
    Cut = b'c',
    /// A line that names the step whose output follows.
    Step = b's',
    /// A step's [`StoredOutput`] result.
    Result = b'r',
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct StoredOutput {
    pub value: Map<String, Value>,
    pub with_output: bool,
}

pub struct Recorder {
    path: PathBuf,
    is_shared: bool,
    file: Option<OpenPart>,
    limit: u64,
    room: u64,
    tail: VecDeque<(Frame, Vec<u8>)>,
    tail_size: usize,
    dropped: u64,
    /// After a failed write the file may end in a torn frame, so nothing more is added.
    fault: Option<String>,
}

/// The file, and what the present step has added to it.
struct OpenPart {
    file: File,
    start: u64,
    end: u64,
    hash: digest::Context,
}

impl OpenPart {
    fn open(path: &Path, is_shared: bool) -> io::Result<Self> {
        let file = File::options().append(true).create(true).mode(0o600).open(path)?;
        if is_shared {
            file.set_permissions(Permissions::from_mode(0o644))?;
        }
        let start = file.metadata()?.len();
        let mut part = Self { file, start, end: start, hash: digest::Context::new(&digest::SHA256) };
        // More people see the hash than the output, and without this they could test guesses at a short one.
        let mut salt = [0; 16];
        aws_lc_rs::rand::fill(&mut salt).map_err(|_| io::Error::other("the system gives no random numbers"))?;
        part.append(SALT, &salt)?;
        Ok(part)
    }

    fn append(&mut self, kind: u8, bytes: &[u8]) -> io::Result<()> {
        let frame = frame(kind, bytes)?;
        self.file.write_all(&frame)?;
        self.hash.update(&frame);
        self.end += frame.len() as u64;
        Ok(())
    }
}

pub(super) fn frame(kind: u8, bytes: &[u8]) -> io::Result<Vec<u8>> {
    let length = u32::try_from(bytes.len()).ok().filter(|length| *length <= LONGEST_FRAME);
    let length = length.ok_or_else(|| io::Error::other("a result is larger than 64 MiB"))?;
    Ok([&[kind][..], &length.to_le_bytes(), bytes].concat())
}

impl Recorder {
    pub(super) fn new(path: PathBuf, limit: u64, is_shared: bool) -> Self {
        let tail = VecDeque::new();
        Self { path, is_shared, file: None, limit, room: limit, tail, tail_size: 0, dropped: 0, fault: None }
    }

    /// Records output up to the limit, and past it remembers only the latest.
    pub fn output(&mut self, kind: Frame, bytes: &[u8]) {
        let (head, rest) = bytes.split_at(bytes.len().min(usize::try_from(self.room).unwrap_or(usize::MAX)));
        self.room -= head.len() as u64;
        for chunk in head.chunks(TAIL) {
            self.write(kind, chunk);
        }
        if rest.is_empty() {
            return;
        }
        if self.tail.is_empty() && self.dropped == 0 {
            let note = format!("output has passed the limit of {}; only its end will follow", text::bytes(self.limit));
            self.write(Frame::Note, note.as_bytes());
        }
        let kept = &rest[rest.len().saturating_sub(TAIL)..];
        self.dropped += (rest.len() - kept.len()) as u64;
        self.tail_size += kept.len();
        self.tail.push_back((kind, kept.to_vec()));
        while let Some((_, oldest)) = self.tail.pop_front_if(|_| self.tail_size > TAIL) {
            self.tail_size -= oldest.len();
            self.dropped += oldest.len() as u64;
        }
    }

    pub fn line(&mut self, kind: Frame, line: &str) {
        self.write_tail();
        self.write(kind, line.as_bytes());
    }

    /// Ends a step, and frees the file's descriptor while the node waits for the next.
    pub fn result(&mut self, result: &StoredOutput) -> Option<OutputPart> {
        self.line(Frame::Result, &serde_json::to_string(result).unwrap_or_default());
        let OpenPart { start, end, hash, .. } = self.file.take()?;
        Some(OutputPart { start, end, sha256: hex::encode(hash.finish()) })
    }

    /// Why some output could not be recorded.
    pub fn fault(&self) -> Option<&str> {
        self.fault.as_deref()
    }

    fn write_tail(&mut self) {
        if self.dropped > 0 {
            let cut = format!("[{} of output cut]", text::bytes(std::mem::take(&mut self.dropped)));
            self.write(Frame::Cut, cut.as_bytes());
        }
        self.tail_size = 0;
        for (kind, bytes) in std::mem::take(&mut self.tail) {
            self.write(kind, &bytes);
        }
    }

    fn write(&mut self, kind: Frame, bytes: &[u8]) {
        if self.fault.is_none() {
            self.fault = self.try_write(kind, bytes).err().map(|error| error.to_string());
        }
    }

    fn try_write(&mut self, kind: Frame, bytes: &[u8]) -> io::Result<()> {
        let part = match &mut self.file {
            Some(part) => part,
            closed => closed.insert(OpenPart::open(&self.path, self.is_shared)?),
        };
        part.append(kind as u8, bytes)
    }
}

/// Reads a node's frames, each once. It holds no descriptor between reads.
#[derive(Debug)]
pub struct OutputReader {
    path: PathBuf,
    offset: u64,
}

impl OutputReader {
    pub fn new(journal: &Journal, id: RunId, node: usize) -> Self {
        Self { path: journal.output_path(id, node), offset: 0 }
    }

    /// Passes on the whole frames that are new, and says whether there were any.
    pub fn read(&mut self, each: impl FnMut(Frame, &[u8])) -> Result<bool> {
        self.read_some(u64::MAX, each).map(|size| size > 0)
    }

    /// As [`read`](Self::read), but stops once it has read `enough` bytes, and says how many it has.
    pub fn read_some(&mut self, enough: u64, mut each: impl FnMut(Frame, &[u8])) -> Result<u64> {
        let before = self.offset;
        match self.read_frames(before.saturating_add(enough), &mut each) {
            Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                Err(Problem::refused("this run's output is private to the person who ran it"))
            }
            Err(error) if !matches!(error.kind(), ErrorKind::NotFound | ErrorKind::UnexpectedEof) => {
                Err(Problem::failed(format!("cannot read {}: {error}", self.path.display())))
            }
            _ => Ok(self.offset - before),
        }
    }

    fn read_frames(&mut self, end: u64, each: &mut dyn FnMut(Frame, &[u8])) -> io::Result<()> {
        let mut file = BufReader::new(open_regular(&self.path)?);
        file.seek(SeekFrom::Start(self.offset))?;
        let mut payload = Vec::new();
        while self.offset < end {
            let mut head = [0; FRAME_HEAD];
            file.read_exact(&mut head)?;
            let [kind, length @ ..] = head;
            let length = u32::from_le_bytes(length);
            if length > LONGEST_FRAME {
                return Err(io::Error::other("the file is damaged"));
            }
            payload.clear();
            if file.by_ref().take(length.into()).read_to_end(&mut payload)? < length as usize {
                return Ok(());
            }
            self.offset += (FRAME_HEAD + payload.len()) as u64;
            if let Some(kind) = Frame::from_repr(kind) {
                each(kind, &payload);
            }
        }
        Ok(())
    }
}
