//! Questions on the terminal, for runs without the console.

use std::io::{IsTerminal, Write, stderr, stdin};
use std::time::Duration;

use async_trait::async_trait;
use crossterm::event::{DisableBracketedPaste, EnableBracketedPaste, Event, EventStream, KeyCode, KeyModifiers};
use crossterm::{execute, terminal};
use futures::StreamExt;
use nix::sys::signal::{Signal, raise};
use nix::sys::termios::{FlushArg, tcflush};
use tokio::sync::Mutex;

use crate::cli::output;
use crate::problem::{Problem, ProblemKind, Result, ResultExt};
use crate::text;
use crate::transport::{Prompter, Secret, UnknownHostKey};

#[derive(Default)]
pub struct Keyboard {
    /// Held for the length of a question, so that nothing is printed over it.
    floor: Mutex<()>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Typing {
    Text,
    Secret,
    /// Pasted text is ignored.
    Consent,
}

impl Keyboard {
    pub fn between_questions<T>(&self, speak: impl FnOnce() -> T) -> T {
        let _floor = self.floor.blocking_lock();
        speak()
    }

    pub async fn agrees(&self, question: &str) -> Result<bool> {
        let answer = self.ask(&format!("{question} [y/N] "), Typing::Consent).await?;
        Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
    }

    /// From the terminal, or else one line of standard input.
    pub async fn password(&self, what: &str) -> Result<Secret> {
        if stdin().is_terminal() {
            return self.ask(&format!("Enter the {what}: "), Typing::Secret).await.map(Secret::new);
        }
        let line = tokio::task::spawn_blocking(|| stdin().lines().next()).await.ok().flatten();
        let missing = || Problem::usage(format!("standard input holds no {what}")).next("Pipe it in, as one line.");
        line.ok_or_else(missing)?.or_usage(format!("cannot read the {what}")).map(Secret::new)
    }

    /// Whatever was typed or pasted before the question appeared is thrown away.
    pub async fn ask(&self, question: &str, typing: Typing) -> Result<String> {
        let _floor = self.floor.lock().await;
        let _raw = RawMode::enter()?;
        show(&format!("\r\x1b[K{}", text::safe_block(question).replace('\n', "\r\n")));
        let mut events = EventStream::new();
        let mut answer = String::new();
        loop {
            // A terminal can die without a signal, and then no event ever comes.
            let event = match tokio::time::timeout(Duration::from_secs(1), events.next()).await {
                Ok(Some(Ok(event))) => event,
                Err(_) if stdin().is_terminal() => continue,
                _ => return Err(Problem::refused("the terminal closed")),
            };
            let typed = match event {
                Event::Paste(pasted) if typing != Typing::Consent => pasted.replace(char::is_control, ""),
                Event::Key(key) => match (key.code, key.modifiers.contains(KeyModifiers::CONTROL)) {
                    (KeyCode::Enter, _) | (KeyCode::Char('j'), true) => return Ok(answer),
                    (KeyCode::Esc, _) | (KeyCode::Char('d'), true) => return Err(Problem::refused("not answered")),
                    (KeyCode::Char('c'), true) => {
                        // Raw mode kept the terminal from sending it.
                        let _ = raise(Signal::SIGINT);
                        return Err(Problem::new(ProblemKind::Interrupted, "interrupted"));
                    }
                    (KeyCode::Backspace, _) | (KeyCode::Char('h'), true) => {
                        let erased = answer.pop().filter(|_| typing != Typing::Secret).map(String::from);
                        show(&"\x08 \x08".repeat(text::width(&erased.unwrap_or_default())));
                        continue;
                    }
                    (KeyCode::Char(c), false) => c.to_string(),
                    _ => continue,
                },
                _ => continue,
            };
            if typing != Typing::Secret {
                show(&text::safe_line(&typed));
            }
            answer += &typed;
        }
    }
}

#[async_trait]
impl Prompter for Keyboard {
    fn is_interactive(&self) -> bool {
        stdin().is_terminal() && stderr().is_terminal()
    }

    async fn secret(&self, question: &str) -> Option<Secret> {
        let question = format!("{}: ", question.trim_end().trim_end_matches(':'));
        self.ask(&question, Typing::Secret).await.ok().map(Secret::new)
    }

    async fn trust(&self, keys: &[UnknownHostKey]) -> bool {
        let line =
            |key: &UnknownHostKey| format!("  {} {} {}\n", text::safe_line(&key.host), key.algorithm, key.fingerprint);
        let list: String = keys.iter().map(line).collect();
        let question = format!("{}:\n{list}Trust and record them?", text::count_of(keys.len(), "unknown host key"));
        self.agrees(&question).await.unwrap_or(false)
    }

    async fn line(&self, question: &str) -> Option<String> {
        self.ask(&format!("{}: ", question.trim_end().trim_end_matches(':')), Typing::Text).await.ok()
    }

    async fn consent(&self, lines: &str) -> bool {
        self.agrees(&format!("{lines}\nGo ahead?")).await.unwrap_or(false)
    }

    async fn tell(&self, news: &str) {
        let _floor = self.floor.lock().await;
        if stderr().is_terminal() {
            show("\r\x1b[K");
        }
        output::note(format_args!("note: {}", text::safe_line(news)));
    }
}

struct RawMode;

impl RawMode {
    fn enter() -> Result<Self> {
        terminal::enable_raw_mode().or_failed("cannot read the terminal")?;
        let _ = execute!(stderr(), EnableBracketedPaste);
        let _ = tcflush(stdin(), FlushArg::TCIFLUSH);
        while crossterm::event::poll(Duration::ZERO).unwrap_or(false) && crossterm::event::read().is_ok() {}
        Ok(Self)
    }
}

impl Drop for RawMode {
    fn drop(&mut self) {
        let _ = execute!(stderr(), DisableBracketedPaste);
        let _ = terminal::disable_raw_mode();
        output::note("");
    }
}

fn show(safe: &str) {
    let _ = stderr().write_all(safe.as_bytes());
}
