//! An HTTP server on loopback that misbehaves in ways that a real PuppetDB will not on request.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

#[derive(Clone)]
pub enum Reply {
    /// A status line, perhaps with headers after it, and a body in a cleanly ended chunk.
    Whole(&'static str, String),
    /// "200 OK" and the start of a body, after which the connection closes.
    Dies(&'static str),
    /// These bytes, and then silence for as long as the client waits.
    Hangs(&'static str),
    /// The connection closes without a word.
    Closes,
    /// The time if that is asked for, and else these rows.
    Sound(String),
}

pub const OK_HEAD: &str = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n";

pub fn ok(body: impl Into<String>) -> Reply {
    Reply::Whole("200 OK", body.into())
}

pub struct Fake {
    pub url: String,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Fake {
    /// Gives the replies in turn, and the last one from then on.
    pub fn start(replies: impl Into<Vec<Reply>>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let replies = replies.into();
        let fake = Self { url: format!("http://{}", listener.local_addr().unwrap()), requests: Arc::default() };
        let requests = fake.requests.clone();
        thread::spawn(move || {
            for (turn, stream) in listener.incoming().flatten().enumerate() {
                let reply = replies[turn.min(replies.len() - 1)].clone();
                let requests = requests.clone();
                thread::spawn(move || serve(&stream, &reply, &requests));
            }
        });
        fake
    }

    /// Each with its head and body.
    pub fn requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().clone()
    }
}

/// An address that refuses connections for as long as the socket lives: the port is ours, but nothing listens.
pub fn refusing() -> (String, tokio::net::TcpSocket) {
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    (format!("http://{}", socket.local_addr().unwrap()), socket)
}

fn serve(mut stream: &TcpStream, reply: &Reply, requests: &Mutex<Vec<String>>) -> io::Result<()> {
    let mut reader = BufReader::new(stream);
    let mut request = String::new();
    while reader.read_line(&mut request)? > 2 {}
    let length = request.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    reader.by_ref().take(length.unwrap_or(0)).read_to_string(&mut request)?;
    requests.lock().unwrap().push(request.clone());
    match reply {
        Reply::Sound(_) if request.contains("/server-time ") => {
            write_whole(stream, "200 OK", &format!(r#"{{"server_time": "{}"}}"#, jiff::Timestamp::now()))
        }
        Reply::Sound(rows) => write_whole(stream, "200 OK", rows),
        Reply::Whole(status, body) => write_whole(stream, status, body),
        Reply::Dies(start) => write!(stream, "{OK_HEAD}{:x}\r\n{start}\r\n", start.len()),
        Reply::Hangs(bytes) => stream.write_all(bytes.as_bytes()).and(io::copy(&mut reader, &mut io::sink())).map(drop),
        Reply::Closes => Ok(()),
    }
}

fn write_whole(mut stream: &TcpStream, status: &str, body: &str) -> io::Result<()> {
    let head = format!("HTTP/1.1 {status}\r\nConnection: close\r\nTransfer-Encoding: chunked\r\n\r\n");
    write!(stream, "{head}{:x}\r\n{body}\r\n0\r\n\r\n", body.len())
}
