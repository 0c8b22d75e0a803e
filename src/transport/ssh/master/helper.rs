//! pupdeck as the program that `ssh` calls back: for an answer to a prompt, or for a stream through a jump host.
//!
//! The helper knows nothing itself. It connects to the pupdeck that started `ssh`, on a socket in a private folder.

use std::ffi::OsString;
use std::io::{self, IoSlice, Read, Write};
use std::net::Shutdown;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::process::ExitCode;

use nix::sys::socket::{ControlMessage, MsgFlags, sendmsg};

/// Holds the socket's path, in the environment of `ssh` and its children.
pub(super) const SOCKET_VARIABLE: &str = "PUPDECK_SSH_HELPER";
/// The argument that asks for the stream. Any other is a prompt.
pub(super) const STREAM_ARGUMENT: &str = "--pass-stream-to-ssh";

/// The first byte that the helper sends.
#[derive(Clone, Copy, PartialEq, Eq, strum::FromRepr)]
#[repr(u8)]
pub(super) enum CallKind {
    Stream,
    Question,
    /// Needs no answer, as a request to touch a security key.
    Notice,
}

/// `None` unless `ssh` started this process.
pub fn run() -> Option<ExitCode> {
    let socket = std::env::var_os(SOCKET_VARIABLE)?;
    // A ProxyCommand of the user's has the variable too, and may use pupdeck as anybody does.
    let [_, argument] = <[OsString; 2]>::try_from(std::env::args_os().collect::<Vec<_>>()).ok()?;
    let called = UnixStream::connect(socket).and_then(|stream| match argument == STREAM_ARGUMENT {
        true => pass_stream(stream),
        false => pass_prompt(stream, &argument),
    });
    Some(if called.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// As `ProxyUseFdpass` expects it.
fn pass_stream(mut stream: UnixStream) -> io::Result<()> {
    stream.write_all(&[CallKind::Stream as u8])?;
    let descriptors = [stream.as_raw_fd()];
    let rights = [ControlMessage::ScmRights(&descriptors)];
    sendmsg::<()>(io::stdout().as_raw_fd(), &[IoSlice::new(&[0])], &rights, MsgFlags::empty(), None)?;
    Ok(())
}

fn pass_prompt(mut stream: UnixStream, prompt: &OsString) -> io::Result<()> {
    let is_notice = std::env::var_os("SSH_ASKPASS_PROMPT").is_some_and(|kind| kind == "none");
    let kind = if is_notice { CallKind::Notice } else { CallKind::Question };
    stream.write_all(&[&[kind as u8], prompt.as_encoded_bytes()].concat())?;
    stream.shutdown(Shutdown::Write)?;
    let mut answer = Vec::new();
    stream.read_to_end(&mut answer)?;
    io::stdout().write_all(&answer)
}
