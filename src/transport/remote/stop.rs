//! Ends a running command from a second channel.
//!
//! SSH's own signal request does not reach past sudo, and says nothing of children. So `stop.sh` runs as the command's
//! user, signals its processes and counts those that are left.

use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, sleep};

use super::channel::{Channel, ChannelEvent};
use super::marks::{Marks, OutputPiece};
use super::shell::RemoteShell;
use super::{NodeConnection, reaches, scripts};
use crate::transport::Stop;
use crate::transport::random_word;

const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
/// Whatever outlives KILL for this long is another user's, or stuck in the kernel.
const TIME_TO_DIE: Duration = Duration::from_secs(2);
/// From the request to kill, however slow the node is.
const TIME_LIMIT: Duration = Duration::from_secs(15);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Halt {
    /// The command had already ended, so nothing was signalled.
    TooLate,
    AllGone,
    /// Processes are left, or the node could not be asked.
    Unconfirmed,
}

pub async fn halt(node: &NodeConnection, run_as: Option<&str>, process: u32, stop: watch::Receiver<Stop>) -> Halt {
    let out_of_time = async {
        reaches(stop.clone(), Stop::Kill).await;
        sleep(TIME_LIMIT).await;
    };
    tokio::select! {
        halt = signal_until_gone(node, run_as, process, &stop) => halt.unwrap_or(Halt::Unconfirmed),
        () = out_of_time => Halt::Unconfirmed,
    }
}

async fn signal_until_gone(
    node: &NodeConnection,
    run_as: Option<&str>,
    process: u32,
    stop: &watch::Receiver<Stop>,
) -> Option<Halt> {
    let word = random_word();
    let RemoteShell { channel, .. } =
        RemoteShell::start(node, run_as, &format!("# stop process {process}")).await.ok()?;
    channel.send_line(&scripts::stopper(process, &word)).await;
    let mut stopper = Stopper { channel, marks: Marks::new(&scripts::start_marker(&word)) };

    let must_kill = || *stop.borrow() == Stop::Kill;
    if stopper.signal(if must_kill() { "KILL" } else { "TERM" }).await? == 0 {
        return Some(Halt::TooLate);
    }
    let mut pause = FIRST_PAUSE;
    let mut first_killed = None;
    loop {
        sleep(pause).await;
        let is_killing = must_kill();
        if stopper.signal(if is_killing { "KILL" } else { "0" }).await? == 0 {
            stopper.channel.input.end().await;
            return Some(Halt::AllGone);
        }
        // A count comes before its signal, so the verdict needs at least one more round.
        if is_killing && first_killed.replace(first_killed.unwrap_or_else(Instant::now)).is_some_and(is_long_ago) {
            return Some(Halt::Unconfirmed);
        }
        pause = if is_killing { FIRST_PAUSE * 2 } else { LONGEST_PAUSE.min(pause * 2) };
    }
}

fn is_long_ago(killed: Instant) -> bool {
    killed.elapsed() > TIME_TO_DIE
}

struct Stopper {
    channel: Channel,
    marks: Marks,
}

impl Stopper {
    /// Returns how many process groups were there to be signalled.
    async fn signal(&mut self, name: &str) -> Option<u32> {
        self.channel.send_line(name).await;
        let mut count = None;
        while count.is_none() {
            match self.channel.next().await {
                ChannelEvent::Output(stream, bytes) => self.marks.split(stream, &bytes, |piece| {
                    if let OutputPiece::Mark(alive) = piece {
                        count = Some(alive);
                    }
                }),
                ChannelEvent::Ended(_) | ChannelEvent::Closed => break,
            }
        }
        count
    }
}
