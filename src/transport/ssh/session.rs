//! A session channel of the built-in client.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use futures::future::BoxFuture;
use russh::client::Msg;
use russh::{ChannelMsg, ChannelReadHalf, ChannelWriteHalf, Pty, Sig};
use tokio::time::timeout;

use super::built_in::BuiltInLink;
use super::opaque::{Opaque, opaque};
use crate::transport::Stream;
use crate::transport::remote::channel::{
    Channel, ChannelEnd, ChannelEvent, ChannelInput, ChannelOutput, Signal, TerminalMode,
};

pub const TERMINAL_TYPE: &str = "xterm";
pub const TERMINAL_COLUMNS: u32 = 120;
pub const TERMINAL_ROWS: u32 = 40;

/// `None` if the link is dead, or has no room for another session.
pub fn open(link: Arc<BuiltInLink>) -> BoxFuture<'static, Option<Channel>> {
    Box::pin(async move {
        let (events, input) = link.handle.channel_open_session().await.ok()?.split();
        let input = Arc::new(Input(opaque(input)));
        Some(Channel::new(input.clone(), Output { events: Some(events), input, link }))
    })
}

pub fn terminal_modes(terminal: TerminalMode) -> Vec<(Pty, u32)> {
    let off = [Pty::ECHO, Pty::OPOST, Pty::ISIG, Pty::IXON, Pty::ICRNL, Pty::IEXTEN, Pty::ISTRIP];
    let mut modes = off.map(|mode| (mode, 0)).to_vec();
    modes.push((Pty::ICANON, (terminal == TerminalMode::Lines).into()));
    modes
}

/// The number of a signal that SSH names.
pub fn signal_number(name: &str) -> i32 {
    format!("SIG{name}").parse::<nix::sys::signal::Signal>().map_or(127, |signal| signal as i32)
}

struct Input(Opaque<ChannelWriteHalf<Msg>>);

#[async_trait]
impl ChannelInput for Input {
    async fn start(&self, command: &str, terminal: TerminalMode) {
        if terminal != TerminalMode::None {
            let modes = terminal_modes(terminal);
            let _ = self.0.request_pty(true, TERMINAL_TYPE, TERMINAL_COLUMNS, TERMINAL_ROWS, 0, 0, &modes).await;
        }
        let _ = self.0.exec(true, command).await;
    }

    async fn send(&self, bytes: Bytes) -> bool {
        self.0.data_bytes(bytes).await.is_ok()
    }

    async fn end(&self) {
        let _ = self.0.eof().await;
    }

    async fn signal(&self, signal: Signal) {
        let _ = self.0.signal(if signal == Signal::Kill { Sig::KILL } else { Sig::TERM }).await;
    }
}

struct Output {
    /// `None` once closed.
    events: Option<ChannelReadHalf>,
    input: Arc<Input>,
    link: Arc<BuiltInLink>,
}

#[async_trait]
impl ChannelOutput for Output {
    async fn next(&mut self) -> ChannelEvent {
        while let Some(events) = &mut self.events {
            return ChannelEvent::Ended(match events.wait().await {
                Some(ChannelMsg::Data { data }) => return ChannelEvent::Output(Stream::Stdout, data),
                Some(ChannelMsg::ExtendedData { data, .. }) => return ChannelEvent::Output(Stream::Stderr, data),
                Some(ChannelMsg::ExitStatus { exit_status }) => ChannelEnd::Status(exit_status.cast_signed()),
                Some(ChannelMsg::ExitSignal { signal_name, .. }) => {
                    ChannelEnd::Signal(signal_number(&format!("{signal_name:?}")))
                }
                Some(ChannelMsg::Failure) => ChannelEnd::Refused,
                Some(ChannelMsg::Close) | None => break,
                Some(_) => continue,
            });
        }
        self.events = None;
        ChannelEvent::Closed
    }
}

impl Drop for Output {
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
                let _ = input.0.close().await;
            }
            drop(link);
        });
    }
}
