//! One session: a command's three streams and its end, whatever carries them.

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;

use crate::transport::Stream;

/// The writing half of a channel. A dead link is left for [`Channel::next`] to report.
#[async_trait]
pub trait ChannelInput: Send + Sync {
    /// Gives `command` to the login shell.
    async fn start(&self, command: &str, terminal: TerminalMode);

    /// False if the channel has closed.
    async fn send(&self, bytes: Bytes) -> bool;

    async fn end(&self);

    async fn signal(&self, signal: Signal);
}

/// The reading half of a channel. Dropping it closes the channel.
#[async_trait]
pub trait ChannelOutput: Send + Sync {
    /// Safe to cancel.
    async fn next(&mut self) -> ChannelEvent;
}

#[derive(Clone, Copy, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "UPPERCASE")]
pub enum Signal {
    Term,
    Kill,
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
    output: Box<dyn ChannelOutput>,
    pub input: Arc<dyn ChannelInput>,
    pub ending: Option<ChannelEnd>,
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
    Ended(ChannelEnd),
    Closed,
}

impl Channel {
    pub fn new(input: Arc<dyn ChannelInput>, output: impl ChannelOutput + 'static) -> Self {
        Self { output: Box::new(output), input, ending: None }
    }

    pub async fn send_line(&self, line: &str) {
        self.input.send(format!("{line}\n").into()).await;
    }

    /// Safe to cancel.
    pub async fn next(&mut self) -> ChannelEvent {
        let event = self.output.next().await;
        if let ChannelEvent::Ended(ending) = event {
            self.ending = Some(ending);
        }
        event
    }
}
