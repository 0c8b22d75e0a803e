//! Sessions and TCP connections on a master.

use std::sync::Arc;

use async_trait::async_trait;
use bytes::{Buf, Bytes};
use tokio::io::{AsyncReadExt, AsyncWriteExt, DuplexStream};

use super::Master;
use super::mux::{self, ChannelReader, ChannelWriter, Fields, take_string};
use crate::transport::Stream;
use crate::transport::remote::channel::{
    Channel, ChannelEnd, ChannelEvent, ChannelInput, ChannelOutput, Signal, TerminalMode,
};
use crate::transport::ssh::link::NoChannel;
use crate::transport::ssh::session::{TERMINAL_COLUMNS, TERMINAL_ROWS, TERMINAL_TYPE, signal_number, terminal_modes};
use crate::transport::ssh::wire::Duplex;

const BUFFER: usize = 32 << 10;

#[derive(Clone, Copy)]
enum Reply {
    Unwanted,
    Wanted,
}

pub async fn session(master: &Arc<Master>) -> Result<Channel, NoChannel> {
    let (writer, reader) = master.mux.open("session", Fields::default()).await?;
    let input = Input(writer);
    if master.forwards_agent {
        input.request("auth-agent-req@openssh.com", Reply::Unwanted, Fields::default());
    }
    Ok(Channel::new(Arc::new(input), Output { reader, _master: master.clone() }))
}

struct Input(ChannelWriter);

impl Input {
    fn request(&self, name: &str, reply: Reply, details: Fields) {
        self.0.send(mux::REQUEST, Fields::default().string(name).byte(reply as u8).then(details));
    }
}

#[async_trait]
impl ChannelInput for Input {
    async fn start(&self, command: &str, terminal: TerminalMode) {
        if terminal != TerminalMode::None {
            const END_OF_MODES: u8 = 0;
            let add = |modes: Fields, (mode, value)| modes.byte(mode as u8).number(value);
            let modes = terminal_modes(terminal).into_iter().fold(Fields::default(), add).byte(END_OF_MODES);
            let size = Fields::default().number(TERMINAL_COLUMNS).number(TERMINAL_ROWS).number(0).number(0);
            self.request("pty-req", Reply::Wanted, Fields::default().string(TERMINAL_TYPE).then(size).string(modes));
        }
        self.request("exec", Reply::Wanted, Fields::default().string(command));
    }

    async fn send(&self, bytes: Bytes) -> bool {
        self.0.write(&bytes).await
    }

    async fn end(&self) {
        self.0.send(mux::EOF, Fields::default());
    }

    async fn signal(&self, signal: Signal) {
        self.request("signal", Reply::Unwanted, Fields::default().string(<&str>::from(signal)));
    }
}

struct Output {
    reader: ChannelReader,
    _master: Arc<Master>,
}

#[async_trait]
impl ChannelOutput for Output {
    async fn next(&mut self) -> ChannelEvent {
        while let Some(message) = self.reader.next().await {
            let mut output = |stream, message| Some(ChannelEvent::Output(stream, self.reader.take_data(message)?));
            let event = match message.kind {
                mux::DATA => output(Stream::Stdout, message),
                mux::EXTENDED_DATA => output(Stream::Stderr, message),
                mux::REQUEST => ending(message.fields).map(ChannelEvent::Ended),
                mux::FAILURE => Some(ChannelEvent::Ended(ChannelEnd::Refused)),
                _ => None,
            };
            if let Some(event) = event {
                return event;
            }
        }
        ChannelEvent::Closed
    }
}

fn ending(mut request: Bytes) -> Option<ChannelEnd> {
    let name = take_string(&mut request)?;
    let _wants_reply = request.try_get_u8().ok()?;
    match &name[..] {
        b"exit-status" => Some(ChannelEnd::Status(request.try_get_i32().ok()?)),
        b"exit-signal" => {
            Some(ChannelEnd::Signal(signal_number(&String::from_utf8_lossy(&take_string(&mut request)?))))
        }
        _ => None,
    }
}

pub async fn tcp(master: &Arc<Master>, host: &str, port: u16) -> Result<Box<dyn Duplex>, NoChannel> {
    let ends = Fields::default().string(host).number(port.into()).string("127.0.0.1").number(0);
    let (writer, reader) = master.mux.open("direct-tcpip", ends).await?;
    let (near, far) = tokio::io::duplex(BUFFER);
    tokio::spawn(relay(far, writer, reader));
    Ok(Box::new(near))
}

async fn relay(stream: DuplexStream, writer: ChannelWriter, mut reader: ChannelReader) {
    let (mut from_us, mut to_us) = tokio::io::split(stream);
    let outward = async {
        let mut chunk = vec![0; BUFFER];
        while let Ok(size @ 1..) = from_us.read(&mut chunk).await
            && writer.write(&chunk[..size]).await
        {}
    };
    let inward = async {
        while let Some(message) = reader.next().await.filter(|message| message.kind != mux::EOF) {
            if message.kind == mux::DATA
                && let Some(data) = reader.take_data(message)
                && to_us.write_all(&data).await.is_err()
            {
                break;
            }
        }
    };
    tokio::select! { biased; () = inward => {}, () = outward => {} }
}
