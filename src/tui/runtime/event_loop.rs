//! Passes input and messages to the app, carries out its effects, and paces the frames.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Notify, mpsc};
use tokio::time::{Instant, sleep_until};

use super::{ConsoleExit, Terminal, TerminalEvent, save};
use crate::problem::Result;
use crate::tui::{App, Effect, Message};

/// A stream of background news is drawn at most this often. A key is always drawn at once.
pub const NEWS_FRAME: Duration = Duration::from_millis(25);
/// A screen's answers come close together, and this many frames may follow each other without that wait.
const BURST: u32 = 4;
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

/// Each frame uses up one [`NEWS_FRAME`] of time, and may borrow that of a [`BURST`].
struct Pace {
    paid_until: Instant,
}

impl Pace {
    fn note_frame(&mut self, now: Instant) {
        // However many frames keys have caused, news never waits longer than one frame.
        self.paid_until = (self.paid_until.max(now) + NEWS_FRAME).min(now + NEWS_FRAME * (BURST + 1));
    }

    fn next_news_frame(&self) -> Instant {
        self.paid_until - NEWS_FRAME * BURST
    }
}

impl<T: Terminal> EventLoop<'_, T> {
    async fn run(&mut self) -> Result<ConsoleExit> {
        let mut next_frame = Instant::now();
        let mut pace = Pace { paid_until: next_frame };
        loop {
            if !self.inbox.is_empty() {
                next_frame = next_frame.min(pace.next_news_frame());
            }
            if let Some(ending) = self.settle().await? {
                return Ok(ending);
            }
            if Instant::now() >= next_frame {
                if !self.terminal.is_there() {
                    return Ok(ConsoleExit::HungUp);
                }
                self.terminal.draw(self.app);
                let drawn = Instant::now();
                pace.note_frame(drawn);
                next_frame = drawn + if self.app.is_animated() { ANIMATION_FRAME } else { IDLE_FRAME };
            }
            let at_once = Instant::now();
            let soon = next_frame.min(pace.next_news_frame());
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_few_frames_follow_at_once_and_a_flood_is_paced() {
        let start = Instant::now();
        let mut pace = Pace { paid_until: start };
        let frames = (0..8).map(|_| {
            let now = pace.next_news_frame().max(start);
            pace.note_frame(now);
            (now - start).as_millis()
        });
        assert_eq!(Vec::from_iter(frames), [0, 0, 0, 0, 0, 25, 50, 75]);

        let typed = start + Duration::from_secs(1);
        for _ in 0..100 {
            pace.note_frame(typed);
        }
        assert_eq!(pace.next_news_frame(), typed + NEWS_FRAME);
    }
}
