//! Passes input and messages to the app, carries out its effects, and paces the frames.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Notify, mpsc};
use tokio::time::{Instant, sleep_until};

use super::{ConsoleExit, Terminal, TerminalEvent, save};
use crate::problem::Result;
use crate::tui::{App, Effect, Message};

/// Background news is drawn at most this often. A key is always drawn at once.
pub const NEWS_FRAME: Duration = Duration::from_millis(25);
const ANIMATION_FRAME: Duration = Duration::from_millis(125);
/// Ages count in seconds.
const IDLE_FRAME: Duration = Duration::from_secs(1);

/// Runs the console until the user quits or the terminal ends it.
pub async fn run_on(
    terminal: &mut impl Terminal,
    app: &mut App,
    inbox: mpsc::UnboundedReceiver<Message>,
) -> Result<ConsoleExit> {
    EventLoop { app, inbox, terminal, computed: Arc::default() }.run().await
}

struct EventLoop<'a, T> {
    app: &'a mut App,
    inbox: mpsc::UnboundedReceiver<Message>,
    terminal: &'a mut T,
    /// Rung when an [`Effect::Compute`] has ended.
    computed: Arc<Notify>,
}

impl<T: Terminal> EventLoop<'_, T> {
    async fn run(&mut self) -> Result<ConsoleExit> {
        let mut next_frame = Instant::now();
        let mut last_frame = Instant::now();
        loop {
            if !self.inbox.is_empty() {
                next_frame = next_frame.min(last_frame + NEWS_FRAME);
            }
            if let Some(ending) = self.settle().await? {
                return Ok(ending);
            }
            if Instant::now() >= next_frame {
                if !self.terminal.is_there() {
                    return Ok(ConsoleExit::HungUp);
                }
                self.terminal.draw(self.app);
                last_frame = Instant::now();
                next_frame = last_frame + if self.app.is_animated() { ANIMATION_FRAME } else { IDLE_FRAME };
            }
            let at_once = last_frame;
            let soon = next_frame.min(last_frame + NEWS_FRAME);
            next_frame = tokio::select! {
                biased;
                event = self.terminal.next_event() => {
                    match event? {
                        TerminalEvent::Input(event) => self.app.handle(event),
                        TerminalEvent::Cleared => {}
                        TerminalEvent::Ended(ending) => return Ok(ending),
                    }
                    at_once
                }
                () = self.computed.notified() => at_once,
                Some(message) = self.inbox.recv() => {
                    self.app.receive(message);
                    soon
                }
                () = sleep_until(next_frame) => next_frame,
            };
        }
    }

    /// Delivers waiting messages and carries out the effects that follow, so that each key meets the screen that the
    /// keys before it have led to.
    async fn settle(&mut self) -> Result<Option<ConsoleExit>> {
        // Only those that are here now, so that a flood of them cannot keep keys waiting.
        for _ in 0..self.inbox.len() {
            if let Ok(message) = self.inbox.try_recv() {
                self.app.receive(message);
            }
        }
        for effect in self.app.take_effects() {
            match effect {
                Effect::Quit => return Ok(Some(ConsoleExit::Quit)),
                Effect::Spawn(work) => _ = tokio::spawn(work),
                Effect::Compute(work) => {
                    let computed = self.computed.clone();
                    tokio::task::spawn_blocking(move || {
                        work();
                        computed.notify_one();
                    });
                }
                Effect::Save { path, content, done } => {
                    tokio::task::spawn_blocking(move || done.send(save::new_private_file(&path, &content)));
                }
                Effect::Copy(text) => self.terminal.copy(&text),
                Effect::Mouse(is_on) => self.terminal.set_mouse(is_on),
                Effect::Bell => self.terminal.ring_bell(),
                Effect::Redraw => self.terminal.reset()?,
                Effect::Suspend => self.terminal.suspend()?,
                Effect::HandOver { command, done } => {
                    done.send(self.terminal.hand_over(*command).await);
                    self.terminal.reset()?;
                }
            }
        }
        Ok(None)
    }
}
