//! The usual way to run a command: inside the wrapper of [`scripts`].

use std::pin::pin;
use std::time::Duration;

use futures::future::maybe_done;
use tokio::sync::watch;
use tokio::time::timeout;

use super::channel::{Channel, ChannelEnd, ChannelEvent, TerminalMode};
use super::marks::{Marks, OutputPiece};
use super::shell::RemoteShell;
use super::stop::{Halt, halt};
use super::{NodeConnection, input, reaches, scripts};
use crate::transport::random_word;
use crate::transport::{Exec, ExecEnd, Failure, Sink, Stop, Stream};

/// For the output of a stopped command that is still on its way.
const LAST_WORDS: Duration = Duration::from_secs(2);

pub async fn run(
    node: &NodeConnection,
    exec: Exec,
    output: Sink<'_>,
    stop: watch::Receiver<Stop>,
) -> Result<ExecEnd, Failure> {
    let run_as = node.other_user(&exec.run_as).map(str::to_owned);
    let run_as = run_as.as_deref();
    let end_word = random_word();
    let terminal = if node.wants_terminal() { TerminalMode::Raw } else { TerminalMode::None };
    let line = scripts::wrapper(&exec, &end_word, run_as, terminal);
    let RemoteShell { mut channel, process } = tokio::select! {
        biased;
        () = reaches(stop.clone(), Stop::Term) => return Ok(ExecEnd::Stopped { confirmed: true }),
        shell = RemoteShell::start(node, run_as, &exec.command) => shell?,
    };

    let input = channel.input.clone();
    let feeding = async {
        input.send((line + "\n").into()).await;
        input::feed(input, exec.stdin, terminal).await
    };
    let mut relaying = pin!(maybe_done(relay(&mut channel, &end_word, output)));
    let input_error = tokio::select! {
        biased;
        () = &mut relaying => return Ok(relaying.take_output().unwrap_or(ExecEnd::LinkLost)),
        error = feeding => Some(error),
        () = reaches(stop.clone(), Stop::Term) => None,
    };

    let stop = if input_error.is_some() { watch::channel(Stop::Kill).1 } else { stop };
    let mut halting = pin!(halt(node, run_as, process, stop));
    let halt = tokio::select! {
        halt = &mut halting => halt,
        () = &mut relaying => halting.await,
    };
    let _ = timeout(LAST_WORDS, &mut relaying).await;
    Ok(match (input_error, halt, relaying.take_output()) {
        (Some(error), ..) => ExecEnd::InputFailed(error.to_string()),
        (None, Halt::TooLate, Some(end)) => end,
        (None, halt, _) => ExecEnd::Stopped { confirmed: halt == Halt::AllGone },
    })
}

/// Passes on the output up to the wrapper's two end marks.
async fn relay(channel: &mut Channel, end_word: &str, output: Sink<'_>) -> ExecEnd {
    let mut marks = Marks::new(&scripts::end_marker(end_word));
    let mut statuses = Vec::new();
    let mut has_ended = [false; 2];
    while statuses.len() < 2 {
        match channel.next().await {
            ChannelEvent::Output(stream, bytes) => marks.split(stream, &bytes, |piece| match piece {
                OutputPiece::Text(text) if text.is_empty() || has_ended[stream as usize] => {}
                OutputPiece::Text(text) => output(stream, text),
                OutputPiece::Mark(status) => {
                    has_ended[stream as usize] = true;
                    statuses.push(status.cast_signed());
                }
            }),
            ChannelEvent::Ended(_) => {}
            ChannelEvent::Closed => break,
        }
    }
    for stream in [Stream::Stdout, Stream::Stderr] {
        if !has_ended[stream as usize] && !marks.rest(stream).is_empty() {
            output(stream, marks.rest(stream));
        }
    }
    match (statuses.first(), channel.ending) {
        (Some(&status), _) => ExecEnd::Exited(status),
        (None, Some(ChannelEnd::Signal(signal))) => ExecEnd::Exited(128 + signal),
        // The wrapper's own status says nothing about the command.
        (None, _) => ExecEnd::LinkLost,
    }
}
