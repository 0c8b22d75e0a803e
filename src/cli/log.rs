//! The log of what pupdeck asks and dials, for finding out why something is slow or fails.
//!
//! Code anywhere writes to it with `tracing`'s macros. An event never holds a secret or a node's output. Outside text
//! goes in a `?` or string field, which quotes it. Only this crate's events are kept: a library's may hold anything.

use std::fs::{File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use tracing::{Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;
use tracing_subscriber::registry::LookupSpan;
use tracing_subscriber::{Layer, fmt};

use super::session_flags::SessionFlags;
use crate::problem::{Result, ResultExt};
use crate::text;

#[derive(clap::Args)]
#[group(skip)]
pub struct LogFlags {
    /// Add each query, login and step to this file
    #[arg(id = "log_file", long = "log-file", value_name = "FILE")]
    file: Option<PathBuf>,
    /// Print each query, login and step on standard error; not for the console
    #[arg(id = "log_verbose", short = 'v', long = "verbose", action = clap::ArgAction::Count)]
    verbose: u8,
}

impl LogFlags {
    pub fn is_verbose(&self) -> bool {
        self.verbose > 0
    }

    pub fn start(&self, session: &SessionFlags) -> Result<()> {
        let file = self.path(session).as_deref().map(open_private).transpose()?;
        if file.is_none() && !self.is_verbose() {
            return Ok(());
        }
        let to_file = file.map(layer);
        let to_stderr = self.is_verbose().then(|| layer(io::stderr()));
        let own_events = Targets::new().with_target(env!("CARGO_CRATE_NAME"), Level::DEBUG);
        let subscriber = tracing_subscriber::registry().with(own_events).with(to_file).with(to_stderr);
        subscriber.try_init().or_failed("cannot start the log")?;
        tracing::info!(version = env!("CARGO_PKG_VERSION"), pid = std::process::id(), "pupdeck started");
        Ok(())
    }

    fn path(&self, session: &SessionFlags) -> Option<PathBuf> {
        // sshd can be set to take variables from a visitor, who must not choose a file to write.
        if self.file.is_some() || session.is_confined() {
            return self.file.clone();
        }
        std::env::var_os("PUPDECK_LOG").filter(|path| !path.is_empty()).map(PathBuf::from)
    }
}

fn layer<S>(out: impl Write + Send + 'static) -> impl Layer<S>
where
    S: Subscriber + for<'a> LookupSpan<'a>,
{
    fmt::layer().with_target(false).log_internal_errors(false).with_writer(Mutex::new(EventWriter(out)))
}

/// Takes one whole event in each write. Whatever the event quotes, it comes out as one line, with no control character
/// and no password in a URL.
struct EventWriter<W>(W);

impl<W: Write> Write for EventWriter<W> {
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        let words = String::from_utf8_lossy(event);
        let words = text::url_password::hide(words.trim_end_matches('\n'));
        // One write, so that the lines of several programs that share a file stay whole.
        self.0.write_all(format!("{}\n", text::safe_line(&words)).as_bytes())?;
        Ok(event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

fn open_private(path: &Path) -> Result<File> {
    let open = || -> io::Result<File> {
        let file = File::options().create(true).append(true).mode(0o600).open(path)?;
        // A device, such as /dev/stderr, keeps its own mode.
        if file.metadata()?.is_file() {
            file.set_permissions(Permissions::from_mode(0o600))?;
        }
        Ok(file)
    };
    open()
        .or_usage(format!("cannot open the log {}", path.display()))
        .map_err(|problem| problem.next("Name a file of your own with --log-file or PUPDECK_LOG."))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_event_is_one_line_without_controls_or_a_password() {
        let mut writer = EventWriter(Vec::new());
        writer.write_all(b"a\nINFO forged\x1b[2J https://al:p@ss@git.test/x http://pdb:8080/a@b\n").unwrap();
        assert_eq!(writer.0, b"a\\nINFO forged\\e[2J https://al:[redacted]@git.test/x http://pdb:8080/a@b\n");
    }
}
