//! Bolt's `local` transport: a session is a child process.

use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use nix::sys::signal::{SIGKILL, SIGTERM, killpg};
use nix::unistd::{Pid, getuid};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, ChildStdin, Command};
use tokio::sync::{Mutex, mpsc};

use super::questions::Questions;
use super::remote::channel::{Channel, ChannelEnd, ChannelEvent, ChannelInput, ChannelOutput, Signal, TerminalMode};
use super::remote::{Channels, NodeConnection};
use super::{Endpoint, Failure, Login, Preview, Stream, Target, in_own_session};
use crate::policy::{Permit, user_name};

const ADDRESS: &str = "this machine";
const TIME_LIMIT: Duration = Duration::from_secs(10);
const CHUNK: usize = 32 << 10;
const MOST_CHUNKS_WAITING: usize = 16;
/// What a shell gives for a program that it cannot start.
const NOT_STARTED: i32 = 127;

pub fn preview() -> Preview {
    Preview {
        endpoint: Endpoint(ADDRESS.into()),
        user: user_name(getuid()),
        host_key_check: None,
        by_openssh: None,
        via: Vec::new(),
        warnings: Vec::new(),
    }
}

pub fn connect(_: &Permit, target: &Target, questions: Arc<Questions>) -> NodeConnection {
    NodeConnection {
        channels: Box::new(Children),
        address: ADDRESS.into(),
        user: user_name(getuid()),
        // As in Bolt, this transport has no terminal to give.
        login: Login { tty: None, ..target.login.clone() },
        time_limit: TIME_LIMIT,
        questions,
    }
}

struct Children;

#[async_trait]
impl Channels for Children {
    async fn open(&self) -> Result<Channel, Failure> {
        let (events, received) = mpsc::channel(MOST_CHUNKS_WAITING);
        let input = Input { events: Mutex::new(Some(events)), stdin: Mutex::default(), process: OnceLock::new() };
        Ok(Channel::new(Arc::new(input), Output(received)))
    }
}

struct Input {
    /// Until the command starts.
    events: Mutex<Option<mpsc::Sender<ChannelEvent>>>,
    stdin: Mutex<Option<ChildStdin>>,
    process: OnceLock<Pid>,
}

#[async_trait]
impl ChannelInput for Input {
    async fn start(&self, command: &str, _: TerminalMode) {
        let Some(events) = self.events.lock().await.take() else { return };
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", command]).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        // A stop signals the command's whole session, which must not be the operator's.
        match in_own_session(&mut shell).spawn() {
            Ok(mut child) => {
                *self.stdin.lock().await = child.stdin.take();
                if let Some(id) = child.id() {
                    self.process.get_or_init(|| Pid::from_raw(id.cast_signed()));
                }
                tokio::spawn(relay(child, events));
            }
            Err(error) => {
                let complaint = format!("cannot start /bin/sh: {error}");
                let _ = events.send(ChannelEvent::Output(Stream::Stderr, complaint.into())).await;
                let _ = events.send(ChannelEvent::Ended(ChannelEnd::Status(NOT_STARTED))).await;
            }
        }
    }

    async fn send(&self, bytes: Bytes) -> bool {
        match &mut *self.stdin.lock().await {
            Some(stdin) => stdin.write_all(&bytes).await.is_ok(),
            None => false,
        }
    }

    async fn end(&self) {
        self.stdin.lock().await.take();
    }

    async fn signal(&self, signal: Signal) {
        if let Some(&process) = self.process.get() {
            let _ = killpg(process, if signal == Signal::Kill { SIGKILL } else { SIGTERM });
        }
    }
}

async fn relay(mut child: Child, events: mpsc::Sender<ChannelEvent>) {
    let stdout = relay_stream(child.stdout.take(), Stream::Stdout, &events);
    let stderr = relay_stream(child.stderr.take(), Stream::Stderr, &events);
    let ending = async {
        let Ok(status) = child.wait().await else { return };
        let ending = status.signal().map_or(ChannelEnd::Status(status.code().unwrap_or_default()), ChannelEnd::Signal);
        let _ = events.send(ChannelEvent::Ended(ending)).await;
    };
    tokio::select! {
        _ = async { tokio::join!(stdout, stderr, ending) } => {}
        () = events.closed() => {}
    }
}

async fn relay_stream(pipe: Option<impl AsyncRead + Unpin>, stream: Stream, events: &mpsc::Sender<ChannelEvent>) {
    let Some(mut pipe) = pipe else { return };
    let mut chunk = vec![0; CHUNK];
    while let Ok(size @ 1..) = pipe.read(&mut chunk).await {
        let _ = events.send(ChannelEvent::Output(stream, Bytes::copy_from_slice(&chunk[..size]))).await;
    }
}

struct Output(mpsc::Receiver<ChannelEvent>);

#[async_trait]
impl ChannelOutput for Output {
    async fn next(&mut self) -> ChannelEvent {
        self.0.recv().await.unwrap_or(ChannelEvent::Closed)
    }
}
