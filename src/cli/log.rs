//! The log of what pupdeck asks and dials, for finding out why something is slow or fails.
//!
//! Code anywhere writes to it with `tracing`'s macros. An event never holds a secret or a node's output, and outside
//! text goes in a `?` or string field, which escapes it. Only this crate's events are kept: a library's may hold
//! anything.

use std::fs::{File, Permissions};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt;
use tracing_subscriber::prelude::*;

use crate::problem::{Result, ResultExt};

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

    pub fn start(&self) -> Result<()> {
        let from_environment = || std::env::var_os("PUPDECK_LOG").filter(|path| !path.is_empty()).map(PathBuf::from);
        let file = self.file.clone().or_else(from_environment).as_deref().map(open_private).transpose()?;
        if file.is_none() && !self.is_verbose() {
            return Ok(());
        }
        let to_file = file.map(|file| fmt::layer().with_target(false).log_internal_errors(false).with_writer(file));
        let to_stderr = self
            .is_verbose()
            .then(|| fmt::layer().with_target(false).log_internal_errors(false).with_writer(std::io::stderr));
        let own_events = Targets::new().with_target(env!("CARGO_CRATE_NAME"), Level::DEBUG);
        let subscriber = tracing_subscriber::registry().with(own_events).with(to_file).with(to_stderr);
        subscriber.try_init().or_failed("cannot start the log")?;
        tracing::info!(version = env!("CARGO_PKG_VERSION"), pid = std::process::id(), "pupdeck started");
        Ok(())
    }
}

fn open_private(path: &Path) -> Result<File> {
    let open = || -> std::io::Result<File> {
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
