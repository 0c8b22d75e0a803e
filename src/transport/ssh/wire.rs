//! The byte streams that SSH runs over.

use std::io;
use std::net::SocketAddr;
use std::pin::Pin;
use std::process::Stdio;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll};

use futures::FutureExt;
use futures::future::{Fuse, FusedFuture};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio::process::{Child, Command};
use tokio::sync::oneshot;

use super::link::Link;
use super::locked;
use super::route::AddressFamily;
use crate::policy::Permit;

pub trait Duplex: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Duplex for T {}

/// Fails once its [`Tether`] is dropped. russh gives the stream to a task of its own, which would otherwise wait for
/// ever on a server that stops talking in mid-handshake.
pub struct Wire {
    stream: Box<dyn Duplex>,
    cut: Fuse<oneshot::Receiver<()>>,
}

/// Keeps a [`Wire`] working, along with whatever carries it.
pub struct Tether {
    _uncut: oneshot::Sender<()>,
    pub carrier: Carrier,
}

pub enum Carrier {
    Socket,
    Jump(Arc<Link>),
    Program { _killed_on_drop: Child, complaints: Arc<Mutex<Vec<u8>>> },
}

impl Wire {
    pub fn new(stream: impl Duplex + 'static, carrier: Carrier) -> (Self, Tether) {
        let (uncut, cut) = oneshot::channel();
        (Self { stream: Box::new(stream), cut: cut.fuse() }, Tether { _uncut: uncut, carrier })
    }

    pub async fn tcp(host: &str, port: u16, family: AddressFamily) -> io::Result<(Self, Tether)> {
        let is_wanted = |address: &SocketAddr| match family {
            AddressFamily::Any => true,
            AddressFamily::V4 => address.is_ipv4(),
            AddressFamily::V6 => address.is_ipv6(),
        };
        let addresses: Vec<_> = tokio::net::lookup_host((host, port)).await?.filter(is_wanted).collect();
        let socket = TcpStream::connect(&addresses[..]).await?;
        socket.set_nodelay(true)?;
        Ok(Self::new(socket, Carrier::Socket))
    }

    /// Starts a ProxyCommand, in a process group of its own so that Ctrl-C and a hang-up reach pupdeck alone.
    pub fn program(_: &Permit, command: &str) -> io::Result<(Self, Tether)> {
        const MOST_KEPT: u64 = 4_096;
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", &format!("exec {command}")]).process_group(0).kill_on_drop(true);
        let mut child = shell.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let (Some(stdin), Some(stdout), Some(stderr)) = (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            unreachable!("all three are piped");
        };
        let complaints = Arc::<Mutex<Vec<u8>>>::default();
        let kept = complaints.clone();
        tokio::spawn(async move {
            let mut head = stderr.take(MOST_KEPT);
            let mut chunk = [0; 512];
            while let Ok(size @ 1..) = head.read(&mut chunk).await {
                locked(&kept).extend(&chunk[..size]);
            }
            tokio::io::copy(&mut head.into_inner(), &mut tokio::io::sink()).await
        });
        Ok(Self::new(tokio::io::join(stdout, stdin), Carrier::Program { _killed_on_drop: child, complaints }))
    }

    fn stream(&mut self, cx: &mut Context<'_>) -> io::Result<Pin<&mut dyn Duplex>> {
        if self.cut.is_terminated() || self.cut.poll_unpin(cx).is_ready() {
            return Err(io::ErrorKind::ConnectionAborted.into());
        }
        Ok(Pin::new(&mut *self.stream))
    }
}

impl Tether {
    /// The last line of a ProxyCommand's stderr.
    pub async fn complaint(&self) -> Option<String> {
        let Carrier::Program { complaints, .. } = &self.carrier else { return None };
        // Its stdout may be seen to close before its stderr has been read.
        tokio::time::sleep(std::time::Duration::from_millis(50)).await;
        String::from_utf8_lossy(&locked(complaints)).trim().lines().last().map(Into::into)
    }
}

impl AsyncRead for Wire {
    fn poll_read(self: Pin<&mut Self>, cx: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        self.get_mut().stream(cx)?.poll_read(cx, buffer)
    }
}

impl AsyncWrite for Wire {
    fn poll_write(self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.get_mut().stream(cx)?.poll_write(cx, bytes)
    }

    fn poll_flush(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.get_mut().stream(cx)?.poll_flush(cx)
    }

    fn poll_shutdown(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.get_mut().stream(cx)?.poll_shutdown(cx)
    }
}

/// Copies both ways until either side has ended. Neither SSH nor HTTP goes on with half a connection.
pub async fn relay(near: impl Duplex, far: impl Duplex) {
    let (mut from_near, mut to_near) = tokio::io::split(near);
    let (mut from_far, mut to_far) = tokio::io::split(far);
    tokio::select! {
        _ = tokio::io::copy(&mut from_far, &mut to_near) => {}
        _ = tokio::io::copy(&mut from_near, &mut to_far) => {}
    }
}
