//! One `ssh -M`, and the private folder that it needs until it has logged in.

use std::fs::{OpenOptions, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use nix::sys::signal::{SIGTERM, killpg};
use nix::unistd::Pid;
use tempfile::TempDir;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{UnixListener, UnixStream};
use tokio::process::{Child, ChildStderr, Command};

use super::helper::{CallKind, SOCKET_VARIABLE, STREAM_ARGUMENT};
use super::prompts::Prompts;
use crate::transport::ssh::dialer::{NoLink, SshDialer};
use crate::transport::ssh::jumps::Onward;
use crate::transport::ssh::openssh::files_option;
use crate::transport::ssh::route::{Route, Via};
use crate::transport::ssh::wire::relay;
use crate::transport::{Failure, HostKeyCheck, Login, in_own_session};

/// A socket's whole path must fit in about 100 bytes, and `ssh` adds to it.
const LONGEST_PARENT: usize = 48;
const MOST_SAID: usize = 64 << 10;
const LONGEST_PROMPT: u64 = 16 << 10;
/// From this line of its log on, a prompt may be in a server's words, and pass for one of `ssh`'s own.
const SERVER_MAY_PROMPT: &[u8] = b"Next authentication method: keyboard-interactive";
pub const FACT_KEYS_FILE: &str = "ssh-fact";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    LogIn,
    /// To see the host's key, and try no login.
    Greet,
}

/// Dropping it ends `ssh` and its ProxyCommand.
pub struct SshProcess {
    child: Child,
    stderr: Option<ChildStderr>,
    /// The end of its log.
    said: Vec<u8>,
    may_relay_server: bool,
}

impl SshProcess {
    pub async fn start(
        dialer: &SshDialer,
        route: &Route,
        login: &Login,
        purpose: Purpose,
    ) -> Result<(Self, Folder), Failure> {
        let onward = match &route.via {
            Via::Jump(jump) => Some(dialer.connect_onward(jump, &route.host, route.port, route.timing.connect).await?),
            Via::Tcp(_) | Via::Command(_) => None,
        };
        let no_folder = |error| route.cannot_connect(format!("cannot write a temporary file for ssh: {error}"));
        let folder = Folder::new(onward).map_err(no_folder)?;
        let mut options = options(dialer, route, login, purpose, &folder);
        if let Some(key) = &login.key_data {
            let text = format!("{}\n", key.expose().trim().replace("\r\n", "\n"));
            options.extend(["-i".into(), folder.write("key", &text).map_err(no_folder)?]);
        }
        if dialer.trust.records(&route.host_keys)?.are_from_facts() {
            let lines: String = route.host_keys.from_facts.iter().map(|key| format!("* {key}\n")).collect();
            let file = folder.write(FACT_KEYS_FILE, &lines).map_err(no_folder)?;
            let files = [&route.openssh.system_known_hosts[..], &[file]].concat();
            options.push(files_option("GlobalKnownHostsFile", &files));
        }
        let words = route.openssh.with(&options);
        tracing::info!(program = words[0], "starting OpenSSH");
        let mut ssh = Command::new(&words[0]);
        ssh.args(&words[1..]).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped());
        ssh.env(SOCKET_VARIABLE, folder.path("helper")).env("SSH_ASKPASS", &dialer.helper);
        // Before 8.4, `ssh` calls the helper only if it has a display and no terminal.
        ssh.env("SSH_ASKPASS_REQUIRE", "force").env("DISPLAY", std::env::var_os("DISPLAY").unwrap_or(":".into()));
        end_with_pupdeck(in_own_session(&mut ssh));
        let mut child = ssh.spawn().map_err(|error| {
            route.cannot_connect(format!("cannot start {}: {error}", words[0])).cure("Install OpenSSH's client.")
        })?;
        Ok((Self { stderr: child.stderr.take(), child, said: Vec::new(), may_relay_server: false }, folder))
    }

    /// Takes the next piece of its log. False once it has ended. Safe to cancel.
    pub async fn listen(&mut self) -> bool {
        let Some(stderr) = &mut self.stderr else { return false };
        let mut chunk = [0; 4096];
        tokio::select! {
            biased;
            Ok(size @ 1..) = stderr.read(&mut chunk) => {
                self.keep(&chunk[..size]);
                true
            }
            _ = self.child.wait() => {
                self.catch_up();
                false
            }
        }
    }

    /// Takes all that it has logged so far, whether or not the runtime has noticed.
    pub fn catch_up(&mut self) {
        let mut chunk = [0; 4096];
        while let Some(Ok(size @ 1..)) = self.stderr.as_ref().map(|stderr| nix::unistd::read(stderr, &mut chunk)) {
            self.keep(&chunk[..size]);
        }
    }

    fn keep(&mut self, bytes: &[u8]) {
        let unseen = self.said.len().saturating_sub(SERVER_MAY_PROMPT.len());
        self.said.extend(bytes);
        self.may_relay_server |= memchr::memmem::find(&self.said[unseen..], SERVER_MAY_PROMPT).is_some();
        self.said.drain(..self.said.len().saturating_sub(MOST_SAID));
    }

    pub fn said(&self) -> String {
        String::from_utf8_lossy(&self.said).into()
    }

    pub fn may_relay_server(&self) -> bool {
        self.may_relay_server
    }

    /// A pipe that nobody reads would stop `ssh` once it is full.
    pub fn stop_listening(&mut self) {
        self.said = Vec::new();
        if let Some(mut stderr) = self.stderr.take() {
            tokio::spawn(async move { tokio::io::copy(&mut stderr, &mut tokio::io::sink()).await });
        }
    }
}

impl Drop for SshProcess {
    fn drop(&mut self) {
        if let Some(id) = self.child.id() {
            let _ = killpg(Pid::from_raw(id.cast_signed()), SIGTERM);
        }
    }
}

/// For a pupdeck that is killed in mid-login. After the login, `ssh` ends with its control connection.
fn end_with_pupdeck(ssh: &mut Command) {
    #[cfg(target_os = "linux")]
    // SAFETY: `prctl` is a bare system call, and the closure allocates nothing.
    unsafe {
        ssh.pre_exec(|| Ok(nix::sys::prctl::set_pdeathsig(SIGTERM)?));
    }
}

fn options(dialer: &SshDialer, route: &Route, login: &Login, purpose: Purpose, folder: &Folder) -> Vec<String> {
    let timing = route.timing;
    let mut options = vec![
        "ControlMaster=yes".into(),
        format!("ControlPath=\"{}\"", folder.control_socket().display()),
        "ControlPersist=no".into(),
        "ClearAllForwardings=yes".into(),
        "PermitLocalCommand=no".into(),
        "LogLevel=DEBUG1".into(),
        "FingerprintHash=sha256".into(),
        // Whether a question may be asked is decided in `prompts.rs`.
        "BatchMode=no".into(),
        format!("ConnectTimeout={}", timing.connect.as_secs()),
        format!("ServerAliveInterval={}", timing.keepalive.as_secs()),
    ];
    let mut add = |more: &[&str]| options.extend(more.iter().map(ToString::to_string));
    if route.openssh.forks_after_login {
        add(&["ForkAfterAuthentication=no"]);
    }
    match route.host_keys.check {
        HostKeyCheck::On | HostKeyCheck::AcceptNew => add(&["StrictHostKeyChecking=ask"]),
        HostKeyCheck::Off => {
            add(&["StrictHostKeyChecking=no", "UserKnownHostsFile=/dev/null", "GlobalKnownHostsFile=/dev/null"]);
        }
    }
    if purpose == Purpose::Greet {
        add(&["PreferredAuthentications=none"]);
    } else if login.password.is_none() && !(route.methods.may_ask && dialer.questions.can_be_answered()) {
        add(&["PasswordAuthentication=no", "KbdInteractiveAuthentication=no"]);
    }
    match route.via {
        Via::Tcp(_) => add(&["ProxyCommand=none"]),
        Via::Command(_) => {}
        Via::Jump(_) => {
            let helper = dialer.helper.to_string_lossy().replace('%', "%%").replace('\'', r"'\''");
            add(&[&format!("ProxyCommand='{helper}' {STREAM_ARGUMENT}"), "ProxyUseFdpass=yes"]);
        }
    }
    ["-N".into(), "-T".into()].into_iter().chain(options.iter().map(|option| format!("-o{option}"))).collect()
}

/// A folder that only this user can enter, in memory where the system offers that.
pub fn private_folder() -> io::Result<TempDir> {
    let is_usable = |folder: &PathBuf| {
        let text = folder.to_string_lossy();
        text.len() <= LONGEST_PARENT && !text.contains(['%', '$', '"']) && folder.is_absolute()
    };
    let wanted = ["XDG_RUNTIME_DIR", "TMPDIR"].into_iter().filter_map(std::env::var_os).map(PathBuf::from);
    let make = |parent: &Path| {
        tempfile::Builder::new().prefix("pupdeck-").permissions(Permissions::from_mode(0o700)).tempdir_in(parent)
    };
    wanted.filter(is_usable).find_map(|parent| make(&parent).ok()).map_or_else(|| make(Path::new("/tmp")), Ok)
}

pub struct Folder {
    folder: TempDir,
    calls: UnixListener,
    /// The stream from a jump host, until the helper has passed it to `ssh`.
    onward: tokio::sync::Mutex<Option<Onward>>,
}

impl Folder {
    fn new(onward: Option<Onward>) -> io::Result<Self> {
        let folder = private_folder()?;
        Ok(Self { calls: UnixListener::bind(folder.path().join("helper"))?, folder, onward: onward.into() })
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn control_socket(&self) -> PathBuf {
        self.path("control")
    }

    fn write(&self, name: &str, text: &str) -> io::Result<String> {
        let path = self.path(name);
        OpenOptions::new().write(true).create_new(true).mode(0o600).open(&path)?.write_all(text.as_bytes())?;
        Ok(path.display().to_string())
    }

    /// Safe to cancel.
    pub async fn next_call(&self) -> io::Result<UnixStream> {
        self.calls.accept().await.map(|(stream, _)| stream)
    }

    /// On an error the helper is handed back unanswered: `ssh` would send its silence as an empty password.
    pub async fn serve(
        &mut self,
        mut call: UnixStream,
        prompts: &mut Prompts<'_>,
        may_be_servers: bool,
    ) -> Result<(), (NoLink, UnixStream)> {
        let kind = call.read_u8().await.ok().and_then(CallKind::from_repr);
        if kind == Some(CallKind::Stream) {
            if let Some(Onward { mut stream, link }) = self.onward.get_mut().take() {
                tokio::spawn(async move {
                    relay(&mut call, &mut stream).await;
                    drop(link);
                });
            }
            return Ok(());
        }
        let mut prompt = Vec::new();
        let _ = (&mut call).take(LONGEST_PROMPT).read_to_end(&mut prompt).await;
        let prompt = String::from_utf8_lossy(&prompt);
        match kind {
            Some(CallKind::Question) => match prompts.answer(&prompt, may_be_servers).await {
                Ok(answer) => _ = call.write_all(answer.expose().as_bytes()).await,
                Err(no_link) => return Err((no_link, call)),
            },
            Some(CallKind::Notice) => prompts.tell(&prompt).await,
            Some(CallKind::Stream) | None => {}
        }
        Ok(())
    }
}
