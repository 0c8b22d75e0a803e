//! Reads keys as a terminal sends them, so that the same strings drive the console in process and in a PTY.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use crate::support::terminal::{DOWN, ENTER, ESC, TAB, UP};

const NAMED: [(&str, KeyCode); 14] = [
    (ENTER, KeyCode::Enter),
    (TAB, KeyCode::Tab),
    (ESC, KeyCode::Esc),
    (UP, KeyCode::Up),
    (DOWN, KeyCode::Down),
    ("\x1b[C", KeyCode::Right),
    ("\x1b[D", KeyCode::Left),
    ("\x1b[H", KeyCode::Home),
    ("\x1b[F", KeyCode::End),
    ("\x1b[3~", KeyCode::Delete),
    ("\x1b[5~", KeyCode::PageUp),
    ("\x1b[6~", KeyCode::PageDown),
    ("\x1b[Z", KeyCode::BackTab),
    ("\x7f", KeyCode::Backspace),
];

pub fn parse(mut typed: &str) -> Vec<KeyEvent> {
    let mut keys = Vec::new();
    while !typed.is_empty() {
        let (key, rest) = first_key(typed);
        keys.push(key);
        typed = rest;
    }
    keys
}

fn first_key(typed: &str) -> (KeyEvent, &str) {
    for (sequence, code) in NAMED {
        if let Some(rest) = typed.strip_prefix(sequence) {
            let modifiers = if code == KeyCode::BackTab { KeyModifiers::SHIFT } else { KeyModifiers::NONE };
            return (KeyEvent::new(code, modifiers), rest);
        }
    }
    if let Some(rest) = typed.strip_prefix('\x1b') {
        assert!(!rest.is_empty() && !rest.starts_with('['), "unknown key in {typed:?}");
        let (key, rest) = first_key(rest);
        return (KeyEvent::new(key.code, key.modifiers | KeyModifiers::ALT), rest);
    }
    let mut characters = typed.chars();
    let (character, modifiers) = match characters.next().unwrap() {
        control @ '\x01'..='\x1a' => (char::from(control as u8 - 1 + b'a'), KeyModifiers::CONTROL),
        capital if capital.is_uppercase() => (capital, KeyModifiers::SHIFT),
        plain => (plain, KeyModifiers::NONE),
    };
    (KeyEvent::new(KeyCode::Char(character), modifiers), characters.as_str())
}
