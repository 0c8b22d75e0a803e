//! Plain mode: the command goes to the login shell as it is, so that sudoers can name it.
//!
//! With no wrapper there is no telling login noise from output, and no finding the command's processes.

use std::pin::pin;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout_at};

use super::channel::{Channel, ChannelEnd, ChannelEvent, ChannelInput, Signal, TerminalMode};
use super::sudo::{Sudo, precedes_prompt};
use super::{NodeConnection, input, reaches};
use crate::transport::{Exec, ExecEnd, Failure, Sink, Stdin, Stop, Stream};

/// Once the command has ended, the channel is given this long to fall silent: a background child may hold it open.
const SILENCE: Duration = Duration::from_secs(2);
const LONGEST_AFTERMATH: Duration = Duration::from_secs(5);
const TIME_TO_DIE: Duration = Duration::from_secs(2);
/// More than this, or anything on stdout, is the command's own output and not sudo's.
const MOST_FROM_SUDO: usize = 2_048;

pub async fn run(
    node: &NodeConnection,
    exec: Exec,
    output: Sink<'_>,
    stop: watch::Receiver<Stop>,
) -> Result<ExecEnd, Failure> {
    let mut sudo = node.other_user(&exec.run_as).map(|user| Sudo::new(node, user));
    let prefix = sudo.as_ref().map(Sudo::prefix).transpose()?.unwrap_or_default();
    let mut channel = tokio::select! {
        biased;
        () = reaches(stop.clone(), Stop::Term) => return Ok(ExecEnd::Stopped { confirmed: true }),
        channel = node.channels.open() => channel?,
    };
    let terminal = if node.wants_terminal() { TerminalMode::Lines } else { TerminalMode::None };
    channel.input.start(&format!("{prefix}{}", exec.command), terminal).await;
    if let Some(sudo) = &mut sudo {
        tokio::select! {
            passed = get_past_sudo(sudo, &mut channel, node.time_limit, output) => passed?,
            () = reaches(stop.clone(), Stop::Term) => {}
        }
    }
    Ok(follow(channel, exec.stdin, terminal, output, stop).await)
}

/// Answers sudo's prompts. Input is held back meanwhile, or sudo would take it for a password. Nothing marks the
/// command's start, so that is presumed at its first output or its end, or after `patience`.
async fn get_past_sudo(
    sudo: &mut Sudo<'_>,
    channel: &mut Channel,
    patience: Duration,
    output: Sink<'_>,
) -> Result<(), Failure> {
    let Some(prompt) = sudo.prompt() else { return Ok(()) };
    let mut held = Vec::new();
    let mut is_sudo_rs = false;
    let mut deadline = Instant::now() + patience;
    while let Ok(ChannelEvent::Output(stream, bytes)) = timeout_at(deadline, channel.next()).await {
        held.push((stream, bytes));
        let text: Vec<u8> = held.iter().flat_map(|(_, bytes)| bytes.iter().copied()).collect();
        if let Some(start) = memchr::memmem::find(&text, prompt.as_bytes()) {
            is_sudo_rs = text[..start].ends_with(b"[sudo: ");
            held.clear();
            sudo.answer(channel).await?;
            deadline = Instant::now() + patience;
        } else if text.len() > MOST_FROM_SUDO
            || (stream == Stream::Stdout && !String::from_utf8_lossy(&text).lines().all(precedes_prompt))
        {
            break;
        }
    }
    sudo.succeeded();
    for (index, (stream, bytes)) in held.iter().enumerate() {
        // sudo-rs ends its prompt's line once it has the password.
        let rest = bytes.strip_prefix(b"\r\n").or(bytes.strip_prefix(b"\n")).filter(|_| is_sudo_rs && index == 0);
        output(*stream, rest.unwrap_or(bytes));
    }
    Ok(())
}

/// Sees a command that has been started through to its end.
pub async fn follow(
    mut channel: Channel,
    stdin: Stdin,
    terminal: TerminalMode,
    output: Sink<'_>,
    stop: watch::Receiver<Stop>,
) -> ExecEnd {
    let input = channel.input.clone();
    let mut relaying = pin!(relay(&mut channel, output));
    let input_error = tokio::select! {
        biased;
        end = &mut relaying => return end,
        () = reaches(stop.clone(), Stop::Term) => None,
        error = input::feed(input.clone(), stdin, terminal) => Some(error),
    };
    let stop = if input_error.is_some() { watch::channel(Stop::Kill).1 } else { stop };
    tokio::select! {
        _ = relaying => {}
        () = signal(&*input, stop) => {}
    }
    input_error.map_or(ExecEnd::Stopped { confirmed: false }, |error| ExecEnd::InputFailed(error.to_string()))
}

async fn signal(input: &dyn ChannelInput, stop: watch::Receiver<Stop>) {
    input.signal(Signal::Term).await;
    reaches(stop, Stop::Kill).await;
    input.signal(Signal::Kill).await;
    sleep(TIME_TO_DIE).await;
}

async fn relay(channel: &mut Channel, output: Sink<'_>) -> ExecEnd {
    while channel.ending.is_none() {
        match channel.next().await {
            ChannelEvent::Output(stream, bytes) => output(stream, &bytes),
            ChannelEvent::Ended(_) => {}
            ChannelEvent::Closed => break,
        }
    }
    let latest = Instant::now() + LONGEST_AFTERMATH;
    while Instant::now() < latest
        && let Ok(ChannelEvent::Output(stream, bytes)) = timeout_at(Instant::now() + SILENCE, channel.next()).await
    {
        output(stream, &bytes);
    }
    match channel.ending {
        Some(ChannelEnd::Status(status)) => ExecEnd::Exited(status),
        Some(ChannelEnd::Signal(signal)) => ExecEnd::Exited(128 + signal),
        Some(ChannelEnd::Refused) => ExecEnd::NotStarted(super::refused_session()),
        None => ExecEnd::LinkLost,
    }
}
