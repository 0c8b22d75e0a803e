//! One session channel: a command's three streams and its end.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::future::BoxFuture;
use russh::client::Msg;
use russh::{ChannelMsg, ChannelReadHalf, ChannelWriteHalf, Pty, Sig};
use tokio::time::timeout;

use crate::transport::Stream;
use crate::transport::ssh::link::SshLink;
use crate::transport::ssh::opaque::{Opaque, opaque};

/// The writing half of a channel. A dead link is left for [`Channel::next`] to report.
#[derive(Clone)]
pub struct ChannelInput(Arc<Opaque<ChannelWriteHalf<Msg>>>);

impl ChannelInput {
    /// False if the channel has closed.
    pub fn send(&self, bytes: impl Into<Bytes>) -> BoxFuture<'_, bool> {
        let bytes = bytes.into();
        Box::pin(async { self.0.data_bytes(bytes).await.is_ok() })
    }

    pub fn end(&self) -> BoxFuture<'_, ()> {
        Box::pin(async { _ = self.0.eof().await })
    }

    pub fn signal(&self, signal: Sig) -> BoxFuture<'_, ()> {
        Box::pin(async { _ = self.0.signal(signal).await })
    }

    fn close(&self) -> BoxFuture<'_, ()> {
        Box::pin(async { _ = self.0.close().await })
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TerminalMode {
    None,
    /// Passes every byte unchanged.
    Raw,
    /// Reads by lines, so that Ctrl-D ends the input.
    Lines,
}

pub struct Channel {
    /// `None` once closed.
    events: Option<ChannelReadHalf>,
    pub input: ChannelInput,
    pub ending: Option<ChannelEnd>,
    link: Arc<SshLink>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ChannelEnd {
    Status(i32),
    Signal(i32),
    /// The server would not run the command, or give it a terminal.
    Refused,
}

pub enum ChannelEvent {
    Output(Stream, Bytes),
    /// The process that the server started has ended, though its children may go on writing.
    Ended,
    Closed,
}

impl Channel {
    /// `None` if the link is dead, or has no room for another session.
    pub fn open(link: Arc<SshLink>, time_limit: Duration) -> BoxFuture<'static, Option<Self>> {
        Box::pin(async move {
            let (events, input) = timeout(time_limit, link.handle.channel_open_session()).await.ok()?.ok()?.split();
            Some(Self { events: Some(events), input: ChannelInput(Arc::new(opaque(input))), ending: None, link })
        })
    }

    pub fn start<'a>(&'a self, command: &'a str, terminal: TerminalMode) -> BoxFuture<'a, ()> {
        let input = &self.input.0;
        Box::pin(async move {
            if terminal != TerminalMode::None {
                let off = [Pty::ECHO, Pty::OPOST, Pty::ISIG, Pty::IXON, Pty::ICRNL, Pty::IEXTEN, Pty::ISTRIP];
                let mut modes = off.map(|mode| (mode, 0)).to_vec();
                modes.push((Pty::ICANON, (terminal == TerminalMode::Lines).into()));
                let _ = input.request_pty(true, "xterm", 120, 40, 0, 0, &modes).await;
            }
            let _ = input.exec(true, command).await;
        })
    }

    pub async fn send_line(&self, line: &str) {
        self.input.send(format!("{line}\n")).await;
    }

    /// Safe to cancel.
    pub async fn next(&mut self) -> ChannelEvent {
        while let Some(events) = &mut self.events {
            let ending = match events.wait().await {
                Some(ChannelMsg::Data { data }) => return ChannelEvent::Output(Stream::Stdout, data),
                Some(ChannelMsg::ExtendedData { data, .. }) => return ChannelEvent::Output(Stream::Stderr, data),
                Some(ChannelMsg::ExitStatus { exit_status }) => ChannelEnd::Status(exit_status.cast_signed()),
                Some(ChannelMsg::ExitSignal { signal_name, .. }) => ChannelEnd::Signal(number_of(&signal_name)),
                Some(ChannelMsg::Failure) => ChannelEnd::Refused,
                Some(ChannelMsg::Close) | None => break,
                Some(_) => continue,
            };
            self.ending = Some(ending);
            return ChannelEvent::Ended;
        }
        self.events = None;
        ChannelEvent::Closed
    }
}

impl Drop for Channel {
    /// A channel that is merely dropped stays open, and counts against the server's `MaxSessions`.
    fn drop(&mut self) {
        const TIME_TO_CLOSE_ITSELF: Duration = Duration::from_secs(1);
        let (Some(mut events), Ok(runtime)) = (self.events.take(), tokio::runtime::Handle::try_current()) else {
            return;
        };
        let input = self.input.clone();
        let link = self.link.clone();
        runtime.spawn(async move {
            let closing = async { while !matches!(events.wait().await, Some(ChannelMsg::Close) | None) {} };
            if timeout(TIME_TO_CLOSE_ITSELF, closing).await.is_err() {
                drop(events);
                input.close().await;
            }
            drop(link);
        });
    }
}

fn number_of(signal: &Sig) -> i32 {
    match signal {
        Sig::HUP => 1,
        Sig::INT => 2,
        Sig::QUIT => 3,
        Sig::ILL => 4,
        Sig::ABRT => 6,
        Sig::FPE => 8,
        Sig::KILL => 9,
        Sig::USR1 => 10,
        Sig::SEGV => 11,
        Sig::PIPE => 13,
        Sig::ALRM => 14,
        Sig::TERM => 15,
        _ => 127,
    }
}
