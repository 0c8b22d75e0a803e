//! Changes that a node makes to its copy of the checkout, before Puppet reads it.
//!
//! They travel ahead of the bundle, one a line, for `unpack.sh`. The bundle itself stays the checkout's own bytes, so
//! its digest says whether the checkout has changed.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

#[derive(Clone, Debug)]
pub(super) enum Edit {
    /// Points a link somewhere else.
    Link(PathBuf),
    Write(String),
    Append(String),
    RemoveByteOrderMark,
    EmptyFolder,
}

/// By path from the copy's root.
#[derive(Clone, Debug, Default)]
pub(super) struct Edits(BTreeMap<PathBuf, Edit>);

impl Edits {
    pub fn set(&mut self, path: impl Into<PathBuf>, edit: Edit) {
        self.0.insert(path.into(), edit);
    }

    pub fn to_lines(&self) -> String {
        let mut lines = String::new();
        for (path, edit) in &self.0 {
            let (verb, argument) = match edit {
                Edit::Link(target) => ("link", target.as_os_str().as_bytes()),
                Edit::Write(text) => ("write", text.as_bytes()),
                Edit::Append(text) => ("append", text.as_bytes()),
                Edit::RemoveByteOrderMark => ("unmark", &[][..]),
                Edit::EmptyFolder => ("folder", &[][..]),
            };
            lines += &format!("{verb} {} {}\n", escape(path.as_os_str().as_bytes()), escape(argument));
        }
        lines + "end\n"
    }
}

/// One word, from which `printf %b` gives the bytes back.
fn escape(bytes: &[u8]) -> String {
    let mut word = String::new();
    for &byte in bytes {
        if byte.is_ascii_graphic() && byte != b'\\' {
            word.push(byte.into());
        } else {
            write!(word, "\\0{byte:03o}").expect("a string takes any text");
        }
    }
    word
}
