//! The signals that end or continue the console.

use futures::FutureExt;
use tokio::signal::unix::{Signal, SignalKind, signal};

use super::ConsoleExit;
use crate::problem::{Result, ResultExt};

pub struct EndingSignals {
    hangup: Signal,
    terminate: Signal,
    interrupt: Signal,
    quit: Signal,
}

impl EndingSignals {
    pub fn listen() -> Result<Self> {
        Ok(Self {
            hangup: listen(SignalKind::hangup())?,
            terminate: listen(SignalKind::terminate())?,
            interrupt: listen(SignalKind::interrupt())?,
            quit: listen(SignalKind::quit())?,
        })
    }

    pub async fn next(&mut self) -> ConsoleExit {
        tokio::select! {
            biased;
            _ = self.hangup.recv() => ConsoleExit::HungUp,
            _ = self.terminate.recv() => ConsoleExit::Signalled,
            _ = self.interrupt.recv() => ConsoleExit::Signalled,
            _ = self.quit.recv() => ConsoleExit::Signalled,
        }
    }

    /// Forgets a Ctrl-C or Ctrl-\ that was meant for another program.
    pub fn discard_typed(&mut self) {
        _ = self.interrupt.recv().now_or_never();
        _ = self.quit.recv().now_or_never();
    }
}

pub fn listen_for_continue() -> Result<Signal> {
    listen(SignalKind::from_raw(nix::sys::signal::Signal::SIGCONT as i32))
}

fn listen(kind: SignalKind) -> Result<Signal> {
    signal(kind).or_failed("cannot listen for signals")
}
