//! Gets from a login shell of any kind to a `/bin/sh`, as the right user, that waits for its one line.

use tokio::time::timeout;

use super::channel::{Channel, ChannelEnd, ChannelEvent, TerminalMode};
use super::marks::{Marks, OutputPiece};
use super::sudo::Sudo;
use super::{NodeConnection, scripts};
use crate::problem::UserOption;
use crate::transport::random_word;
use crate::transport::{Failure, FailureKind};

/// Start-up files and sudo may wait on a directory server, so they get this many connect timeouts.
const PATIENCE: u32 = 3;
const MOST_NOISE_KEPT: usize = 2_048;

pub struct RemoteShell {
    pub channel: Channel,
    pub process: u32,
}

enum NoShell {
    LinkLost,
    Failed(Failure),
}

impl From<Failure> for NoShell {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

impl RemoteShell {
    /// `purpose` is for sudo's log. Nothing has run yet, so trying again is safe.
    pub async fn start(node: &NodeConnection, run_as: Option<&str>, purpose: &str) -> Result<Self, Failure> {
        let mut sudo = run_as.map(|user| Sudo::new(node, user));
        let mut may_redial = true;
        loop {
            match Self::try_to_start(node, sudo.as_mut(), purpose).await {
                Ok(shell) => return Ok(shell),
                Err(NoShell::LinkLost) if std::mem::take(&mut may_redial) => {}
                Err(NoShell::LinkLost) => {
                    return Err(Failure::cannot_connect(
                        &node.address,
                        "the connection was lost before the command was sent",
                    ));
                }
                Err(NoShell::Failed(failure)) => {
                    let could_ask = failure.issue == FailureKind::NoPassword && node.questions.can_be_answered();
                    if !(could_ask && sudo.as_mut().is_some_and(Sudo::allow_prompt)) {
                        return Err(failure);
                    }
                }
            }
        }
    }

    async fn try_to_start(
        node: &NodeConnection,
        mut sudo: Option<&mut Sudo<'_>>,
        purpose: &str,
    ) -> Result<Self, NoShell> {
        let word = format!("pupdeck-{}", random_word());
        let prefix = sudo.as_ref().map(|sudo| sudo.prefix()).transpose()?.unwrap_or_default();
        let prompt = sudo.as_ref().and_then(|sudo| sudo.prompt());
        let bootstrap = scripts::bootstrap(&word, sudo.is_some().then_some(purpose));
        let mut channel = node.channels.open().await?;
        let terminal = if node.wants_terminal() { TerminalMode::Raw } else { TerminalMode::None };
        channel.input.start(&format!("exec {prefix}{bootstrap}"), terminal).await;

        let mut marks = Marks::new(&scripts::start_marker(&word));
        let mut noise = Noise::default();
        let mut processes = Vec::new();
        let patience = node.time_limit * PATIENCE;
        let mut deadline = tokio::time::Instant::now() + patience;
        // Two marks, not one on each stream: a terminal or a start-up file may have merged them.
        while processes.len() < 2 {
            match timeout(deadline - tokio::time::Instant::now(), channel.next()).await {
                Ok(ChannelEvent::Output(stream, bytes)) => marks.split(stream, &bytes, |piece| match piece {
                    OutputPiece::Text(text) => noise.add(stream as usize, text),
                    OutputPiece::Mark(process) => processes.push(process),
                }),
                Ok(ChannelEvent::Ended(ending)) if ending != ChannelEnd::Refused => {}
                Ok(ChannelEvent::Ended(_) | ChannelEvent::Closed) => return Err(explain(channel.ending, &noise, sudo)),
                Err(_) => return Err(no_sh(&format!("none started within {} s", patience.as_secs()), &noise).into()),
            }
            if let (Some(sudo), Some(prompt)) = (&mut sudo, &prompt)
                && noise.take_prompt(prompt)
            {
                sudo.answer(&channel).await?;
                deadline = tokio::time::Instant::now() + patience;
            }
        }
        sudo.into_iter().for_each(Sudo::succeeded);
        Ok(Self { channel, process: processes[0] })
    }
}

fn explain(ending: Option<ChannelEnd>, noise: &Noise, sudo: Option<&mut Sudo<'_>>) -> NoShell {
    let said = noise.last_words();
    // Windows and restricted shells fail before they reach sudo, and speak of `exec` or of nothing we sent.
    let is_from_sudo = |sudo: &&mut Sudo<'_>| sudo.may_have_said(&said) && !said.contains("not recognized");
    NoShell::Failed(match (ending, sudo.filter(is_from_sudo)) {
        (None, _) => return NoShell::LinkLost,
        (Some(ChannelEnd::Refused), _) => super::refused_session(),
        (Some(_), Some(sudo)) => sudo.refusal(&said),
        (Some(ChannelEnd::Status(status)), None) => no_sh(&format!("the login ended with status {status}"), noise),
        (Some(ChannelEnd::Signal(signal)), None) => no_sh(&format!("the login ended on signal {signal}"), noise),
    })
}

fn no_sh(what_happened: &str, noise: &Noise) -> Failure {
    let said = Some(noise.last_words()).filter(|said| !said.is_empty()).map(|said| format!(", saying: {said}"));
    let reason = format!("the node gave no POSIX sh: {what_happened}{}", said.unwrap_or_default());
    Failure::new(FailureKind::CommandError, reason).cure(format!(
        "Windows nodes and accounts without a shell cannot run it; {} sends a command as it is.",
        UserOption::Plain
    ))
}

/// The end of what each stream held before the shell started.
#[derive(Default)]
struct Noise([Vec<u8>; 2]);

impl Noise {
    fn add(&mut self, stream: usize, text: &[u8]) {
        let kept = &mut self.0[stream];
        kept.extend(text);
        kept.drain(..kept.len().saturating_sub(MOST_NOISE_KEPT));
    }

    /// Forgets the stream that holds `prompt`, if one does. That includes the words that sudo-rs puts after it.
    fn take_prompt(&mut self, prompt: &str) -> bool {
        let prompted = self.0.iter_mut().find(|kept| memchr::memmem::find(kept, prompt.as_bytes()).is_some());
        prompted.map(Vec::clear).is_some()
    }

    /// The last two lines, from stderr if it has any.
    fn last_words(&self) -> String {
        let [stdout, stderr] = self.0.each_ref().map(|kept| String::from_utf8_lossy(kept));
        let text = if stderr.trim().is_empty() { stdout } else { stderr };
        let lines: Vec<_> = text.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
        scripts::without_bootstrap(lines[lines.len().saturating_sub(2)..].join(" ").trim_end_matches('.'))
    }
}
