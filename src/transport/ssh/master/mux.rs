//! A master's control socket in proxy mode (OpenSSH's PROTOCOL.mux), which carries SSH's channel messages unencrypted.
//!
//! Running `ssh -S` for each command would cost a process, could send no signal, and would give 255 alike for a lost
//! link, a refused session and a command's own status.

use std::collections::HashMap;
use std::io;
use std::path::Path;
use std::sync::{Arc, Mutex};

use bytes::{Buf, BufMut, Bytes, BytesMut};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;
use tokio::sync::{Semaphore, mpsc};
use tokio_util::task::AbortOnDropHandle;

use crate::transport::locked;
use crate::transport::ssh::link::NoChannel;

const MUX_HELLO: u32 = 1;
const MUX_VERSION: u32 = 4;
const MUX_STOP_LISTENING: u32 = 0x1000_0009;
const MUX_PROXY: u32 = 0x1000_000f;
const MUX_PROXY_STARTED: u32 = 0x8000_000f;

// RFC 4254.
const OPEN: u8 = 90;
const OPEN_CONFIRMATION: u8 = 91;
const OPEN_FAILURE: u8 = 92;
const WINDOW_ADJUST: u8 = 93;
pub const DATA: u8 = 94;
pub const EXTENDED_DATA: u8 = 95;
pub const EOF: u8 = 96;
const CLOSE: u8 = 97;
pub const REQUEST: u8 = 98;
pub const FAILURE: u8 = 100;
const ADMINISTRATIVELY_PROHIBITED: u32 = 1;

/// Bounds what one channel can have queued here.
const WINDOW: u32 = 1 << 20;
const LARGEST_DATA: u32 = 32 << 10;
/// OpenSSH's own limit.
const LARGEST_PACKET: usize = 256 << 10;

/// Who started the master.
#[derive(PartialEq, Eq)]
pub enum Owner {
    Pupdeck,
    Operator,
}

pub struct Mux {
    shared: Arc<Shared>,
    _task: AbortOnDropHandle<()>,
}

struct Shared {
    outgoing: mpsc::UnboundedSender<Bytes>,
    channels: Mutex<ChannelTable>,
}

#[derive(Default)]
struct ChannelTable {
    /// By our number for each.
    open: HashMap<u32, Slot>,
    next_number: u32,
    is_link_lost: bool,
}

struct Slot {
    /// The server's number for it, once it has confirmed.
    peer: Option<u32>,
    incoming: mpsc::UnboundedSender<Message>,
    /// The bytes that the server will take.
    window: Arc<Semaphore>,
    is_closing: bool,
}

/// Its fields follow the channel's number.
pub struct Message {
    pub kind: u8,
    pub fields: Bytes,
}

/// Builds a message's fields.
#[derive(Default)]
pub struct Fields(BytesMut);

impl Fields {
    pub fn byte(mut self, byte: u8) -> Self {
        self.0.put_u8(byte);
        self
    }

    pub fn number(mut self, number: u32) -> Self {
        self.0.put_u32(number);
        self
    }

    pub fn string(self, bytes: impl AsRef<[u8]>) -> Self {
        self.number(bytes.as_ref().len() as u32).then(bytes)
    }

    pub fn then(mut self, bytes: impl AsRef<[u8]>) -> Self {
        self.0.put_slice(bytes.as_ref());
        self
    }

    /// Behind its length.
    fn framed(self) -> Bytes {
        Self::default().string(self).0.freeze()
    }
}

impl AsRef<[u8]> for Fields {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

pub fn take_string(fields: &mut Bytes) -> Option<Bytes> {
    let length = fields.try_get_u32().ok()? as usize;
    (length <= fields.len()).then(|| fields.split_to(length))
}

impl Mux {
    pub async fn connect(socket: &Path, owner: Owner) -> io::Result<Self> {
        let mut stream = UnixStream::connect(socket).await?;
        let mut exchange = async |kind, number| {
            stream.write_all(&Fields::default().number(kind).number(number).framed()).await?;
            read_packet(&mut stream).await?.try_get_u32().map_err(io::Error::other)
        };
        exchange(MUX_HELLO, MUX_VERSION).await?;
        if owner == Owner::Pupdeck {
            // Nobody else can join it then, and it ends with this connection even if pupdeck is killed.
            exchange(MUX_STOP_LISTENING, 1).await?;
        }
        if exchange(MUX_PROXY, 2).await? != MUX_PROXY_STARTED {
            return Err(io::Error::other("it has no proxy mode"));
        }
        let (outgoing, queued) = mpsc::unbounded_channel();
        let shared = Arc::new(Shared { outgoing, channels: Mutex::default() });
        Ok(Self { _task: AbortOnDropHandle::new(tokio::spawn(carry(stream, queued, shared.clone()))), shared })
    }

    pub fn is_open(&self) -> bool {
        !locked(&self.shared.channels).is_link_lost
    }

    /// `details` are the fields that this kind of channel adds.
    pub async fn open(&self, kind: &str, details: Fields) -> Result<(ChannelWriter, ChannelReader), NoChannel> {
        let (sender, incoming) = mpsc::unbounded_channel();
        let window = Arc::new(Semaphore::new(0));
        let number = {
            let mut channels = locked(&self.shared.channels);
            if channels.is_link_lost {
                return Err(NoChannel::LinkLost);
            }
            channels.next_number = channels.next_number.wrapping_add(1);
            let number = channels.next_number;
            channels
                .open
                .insert(number, Slot { peer: None, incoming: sender, window: window.clone(), is_closing: false });
            number
        };
        let mut writer = ChannelWriter { shared: self.shared.clone(), number, window, largest_data: LARGEST_DATA };
        let mut reader = ChannelReader { writer: writer.clone(), incoming, unacknowledged: 0 };
        self.shared.send(
            OPEN,
            Fields::default().string(kind).number(number).number(WINDOW).number(LARGEST_DATA).then(details),
        );
        let Message { kind, mut fields } = reader.incoming.recv().await.ok_or(NoChannel::LinkLost)?;
        match (kind, fields.try_get_u32()) {
            (OPEN_CONFIRMATION, Ok(largest_data @ 1..)) => {
                writer.largest_data = largest_data.min(LARGEST_DATA);
                Ok((writer, reader))
            }
            (OPEN_FAILURE, Ok(ADMINISTRATIVELY_PROHIBITED)) => Err(NoChannel::Prohibited),
            _ => Err(NoChannel::Failed),
        }
    }
}

async fn read_packet(stream: &mut (impl AsyncRead + Unpin)) -> io::Result<Bytes> {
    let length = stream.read_u32().await? as usize;
    if length > LARGEST_PACKET {
        return Err(io::Error::other("a packet is too long"));
    }
    let mut packet = vec![0; length];
    stream.read_exact(&mut packet).await?;
    Ok(packet.into())
}

async fn carry(mut stream: UnixStream, mut queued: mpsc::UnboundedReceiver<Bytes>, shared: Arc<Shared>) {
    let (reading, mut writing) = stream.split();
    let mut reading = BufReader::new(reading);
    let receive = async {
        while let Ok(packet) = read_packet(&mut reading).await {
            shared.receive(packet);
        }
    };
    let send = async {
        while let Some(packet) = queued.recv().await
            && writing.write_all(&packet).await.is_ok()
        {}
    };
    tokio::select! { () = receive => {}, () = send => {} }
    let mut channels = locked(&shared.channels);
    channels.is_link_lost = true;
    channels.open.clear();
}

impl Shared {
    fn send(&self, kind: u8, fields: Fields) {
        const NO_PADDING: u8 = 0;
        let _ = self.outgoing.send(Fields::default().byte(NO_PADDING).byte(kind).then(fields).framed());
    }

    fn close(&self, slot: &Slot) {
        if let Some(peer) = slot.peer {
            self.send(CLOSE, Fields::default().number(peer));
        }
    }

    /// A malformed packet is passed over.
    fn receive(&self, mut fields: Bytes) -> Option<()> {
        let _padding = fields.try_get_u8().ok()?;
        let kind = fields.try_get_u8().ok()?;
        let number = fields.try_get_u32().ok()?;
        let mut channels = locked(&self.channels);
        let slot = channels.open.get_mut(&number)?;
        match kind {
            OPEN_CONFIRMATION => {
                slot.peer = Some(fields.try_get_u32().ok()?);
                slot.widen(fields.try_get_u32().ok()?);
                if slot.is_closing {
                    self.close(slot);
                }
            }
            WINDOW_ADJUST => {
                slot.widen(fields.try_get_u32().ok()?);
                return None;
            }
            REQUEST => {
                // Such as sshd's `ClientAliveInterval` sends.
                let mut request = fields.clone();
                take_string(&mut request)?;
                if request.try_get_u8().ok()? != 0 && !slot.is_closing {
                    self.send(FAILURE, Fields::default().number(slot.peer?));
                }
            }
            CLOSE => {
                let slot = channels.open.remove(&number)?;
                return (!slot.is_closing).then(|| self.close(&slot));
            }
            _ => {}
        }
        let _ = slot.incoming.send(Message { kind, fields });
        if kind == OPEN_FAILURE {
            channels.open.remove(&number);
        }
        Some(())
    }
}

impl Slot {
    fn widen(&self, bytes: u32) {
        let room = Semaphore::MAX_PERMITS - self.window.available_permits();
        self.window.add_permits(room.min(bytes as usize));
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.window.close();
    }
}

#[derive(Clone)]
pub struct ChannelWriter {
    shared: Arc<Shared>,
    number: u32,
    window: Arc<Semaphore>,
    largest_data: u32,
}

impl ChannelWriter {
    /// Nothing may follow a close, or the server would end the whole connection.
    pub fn send(&self, kind: u8, fields: Fields) {
        let channels = locked(&self.shared.channels);
        if let Some(&Slot { peer: Some(peer), is_closing: false, .. }) = channels.open.get(&self.number) {
            self.shared.send(kind, Fields::default().number(peer).then(fields));
        }
    }

    /// False if the channel has closed.
    pub async fn write(&self, mut bytes: &[u8]) -> bool {
        while !bytes.is_empty() {
            let Ok(first) = self.window.acquire().await else { return false };
            first.forget();
            let size = 1 + self.window.forget_permits(bytes.len().min(self.largest_data as usize) - 1);
            self.send(DATA, Fields::default().string(&bytes[..size]));
            bytes = &bytes[size..];
        }
        true
    }
}

/// Dropping it closes the channel.
pub struct ChannelReader {
    writer: ChannelWriter,
    incoming: mpsc::UnboundedReceiver<Message>,
    unacknowledged: u32,
}

impl ChannelReader {
    /// `None` once the channel has closed. Safe to cancel.
    pub async fn next(&mut self) -> Option<Message> {
        self.incoming.recv().await
    }

    /// The bytes of a data message. Taking them lets the server send more.
    pub fn take_data(&mut self, Message { kind, mut fields }: Message) -> Option<Bytes> {
        if kind == EXTENDED_DATA {
            fields.try_get_u32().ok()?;
        }
        let data = take_string(&mut fields)?;
        self.unacknowledged += data.len() as u32;
        if self.unacknowledged >= WINDOW / 2 {
            self.writer.send(WINDOW_ADJUST, Fields::default().number(std::mem::take(&mut self.unacknowledged)));
        }
        Some(data)
    }
}

impl Drop for ChannelReader {
    fn drop(&mut self) {
        let ChannelWriter { shared, number, .. } = &self.writer;
        if let Some(slot) = locked(&shared.channels).open.get_mut(number) {
            slot.is_closing = true;
            slot.window.close();
            shared.close(slot);
        }
    }
}
