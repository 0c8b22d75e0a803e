//! Drives the real binary in a pseudo-terminal and reads its screen.

use std::io::{Read, Write};
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use memchr::memmem;
use portable_pty::{Child, CommandBuilder, MasterPty, PtySize};

pub const ENTER: &str = "\r";
pub const TAB: &str = "\t";
pub const DOWN: &str = "\x1b[B";
pub const UP: &str = "\x1b[A";
/// The unambiguous form of Escape: a bare one joins the next key as Alt if both arrive together.
pub const ESC: &str = "\x1b[27u";

/// Only a guard against hanging: nothing is timed.
const PATIENCE: Duration = Duration::from_secs(60);

fn nonzero(size: u16) -> std::num::NonZeroU16 {
    size.try_into().unwrap()
}

const FRAME_START: &[u8] = b"\x1b[?2026h";
const FRAME_END: &[u8] = b"\x1b[?2026l";

struct Seen {
    parser: vt100::Parser,
    raw: Vec<u8>,
    /// How much of `raw` the screen shows.
    shown: usize,
}

impl Seen {
    /// Holds back a frame until its end, as a terminal does, so that no test can read half of one.
    fn receive(&mut self, bytes: &[u8]) {
        self.raw.extend_from_slice(bytes);
        let new = &self.raw[self.shown..];
        let last_start = memmem::rfind(new, FRAME_START);
        let unfinished = last_start.filter(|&start| memmem::find(&new[start..], FRAME_END).is_none());
        let torn_start = || (1..FRAME_START.len()).find(|&length| new.ends_with(&FRAME_START[..length]));
        let whole = unfinished.unwrap_or_else(|| new.len() - torn_start().unwrap_or(0));
        self.parser.process(&new[..whole]);
        self.shown += whole;
    }
}

pub struct Terminal {
    child: Box<dyn Child + Send + Sync>,
    master: Box<dyn MasterPty + Send>,
    keyboard: Box<dyn Write + Send>,
    seen: Arc<Mutex<Seen>>,
}

impl Terminal {
    /// Starts `command` with only the variables that it sets itself.
    pub fn start(command: &Command, cols: u16, rows: u16) -> Self {
        let pty = portable_pty::native_pty_system().openpty(PtySize { rows, cols, ..PtySize::default() }).unwrap();
        let mut builder = CommandBuilder::new(command.get_program());
        builder.args(command.get_args());
        builder.cwd(command.get_current_dir().unwrap_or("/".as_ref()));
        builder.env_clear();
        for (name, value) in command.get_envs() {
            value.into_iter().for_each(|value| builder.env(name, value));
        }
        let child = pty.slave.spawn_command(builder).unwrap();
        let parser = vt100::Parser::new(nonzero(rows), nonzero(cols), 0);
        let seen = Arc::new(Mutex::new(Seen { parser, raw: Vec::new(), shown: 0 }));
        let mut reader = pty.master.try_clone_reader().unwrap();
        let shared = seen.clone();
        thread::spawn(move || {
            let mut buffer = [0; 16384];
            while let Ok(length @ 1..) = reader.read(&mut buffer) {
                shared.lock().unwrap().receive(&buffer[..length]);
            }
        });
        Self { child, keyboard: pty.master.take_writer().unwrap(), master: pty.master, seen }
    }

    pub fn send(&mut self, keys: &str) -> &mut Self {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        self
    }

    pub fn paste(&mut self, text: &str) -> &mut Self {
        self.send(&format!("\x1b[200~{text}\x1b[201~"))
    }

    /// Goes to a screen or does an action through the palette.
    pub fn palette(&mut self, entry: &str) -> &mut Self {
        self.send(":").send(entry).send(ENTER)
    }

    pub fn resize(&mut self, cols: u16, rows: u16) -> &mut Self {
        // The emulator cannot cope with tiny sizes, so only the program is told of them.
        self.seen.lock().unwrap().parser.set_size(nonzero(rows.max(24)), nonzero(cols.max(80)));
        self.master.resize(PtySize { rows, cols, ..PtySize::default() }).unwrap();
        self
    }

    pub fn screen(&self) -> vt100::Screen {
        self.seen.lock().unwrap().parser.screen().clone()
    }

    pub fn text(&self) -> String {
        let screen = self.screen();
        screen.rows(0, screen.size().1.get()).collect::<Vec<_>>().join("\n")
    }

    /// Every byte that the program has written.
    pub fn raw(&self) -> Vec<u8> {
        self.seen.lock().unwrap().raw.clone()
    }

    /// False while a program holds the terminal in raw mode.
    pub fn echoes(&self) -> bool {
        self.master.get_termios().unwrap().local_flags.bits() & nix::libc::ECHO != 0
    }

    pub fn pid(&self) -> nix::unistd::Pid {
        nix::unistd::Pid::from_raw(self.child.process_id().unwrap().cast_signed())
    }

    #[track_caller]
    pub fn until(&mut self, what: &str, mut holds: impl FnMut(&mut Self) -> bool) -> &mut Self {
        let deadline = Instant::now() + PATIENCE;
        while !holds(self) {
            assert!(Instant::now() < deadline, "never saw {what} on:\n{}", self.text());
            thread::sleep(Duration::from_millis(10));
        }
        self
    }

    #[track_caller]
    pub fn sees(&mut self, text: &str) -> &mut Self {
        self.until(&format!("{text:?}"), |terminal| terminal.text().contains(text))
    }

    #[track_caller]
    pub fn no_longer_sees(&mut self, text: &str) -> &mut Self {
        self.until(&format!("the end of {text:?}"), |terminal| !terminal.text().contains(text))
    }

    #[track_caller]
    pub fn exit_code(&mut self) -> u32 {
        self.until("the program end", |terminal| terminal.child.try_wait().unwrap().is_some());
        self.child.wait().unwrap().exit_code()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if matches!(self.child.try_wait(), Ok(None)) {
            let _ = self.child.kill();
            let _ = self.child.wait();
        }
    }
}
