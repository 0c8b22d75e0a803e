//! What each signal means to a run.

use tokio::signal::unix::{Signal, SignalKind, signal};

use crate::problem::{Result, ResultExt};
use crate::run::{Run, StopLevel};

pub struct Signals {
    interrupt: Signal,
    terminate: Signal,
    hangup: Option<Signal>,
}

#[derive(Clone, Copy)]
pub enum Interruption {
    Interrupt,
    Terminate,
    Hangup,
}

impl Signals {
    pub fn listen() -> Result<Self> {
        let listen = |kind| signal(kind).or_failed("cannot listen for signals");
        let hangup = (!is_hangup_ignored()).then(|| listen(SignalKind::hangup())).transpose()?;
        Ok(Self { interrupt: listen(SignalKind::interrupt())?, terminate: listen(SignalKind::terminate())?, hangup })
    }

    pub async fn next(&mut self) -> Interruption {
        tokio::select! {
            _ = self.interrupt.recv() => Interruption::Interrupt,
            _ = self.terminate.recv() => Interruption::Terminate,
            Some(()) = async { self.hangup.as_mut()?.recv().await } => Interruption::Hangup,
        }
    }
}

impl Interruption {
    pub fn apply(self, run: &Run) {
        let next = StopLevel::after(run.stage());
        match self {
            Self::Interrupt => run.stop(next, "interrupted"),
            // Whoever sends TERM rarely waits long, so it reaches the nodes at once.
            Self::Terminate => run.stop(next.max(StopLevel::Term), "terminated"),
            Self::Hangup => run.stop(StopLevel::Drain, "the terminal closed"),
        }
    }
}

/// Under `nohup`, the operator has asked for the whole run to outlive the terminal.
fn is_hangup_ignored() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    mask.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok()).is_some_and(|mask| mask & 1 != 0)
}
