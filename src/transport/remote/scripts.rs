//! The shell text that is sent to nodes.
//!
//! The login shell may be tcsh or fish, so all it sees is [`BOOTSTRAP`]. That starts `/bin/sh`, which marks both
//! streams to show where the login's noise ends, then reads one line from stdin and runs it. Commands and secrets
//! travel in that line, so nothing has run until it is sent, and none of it shows in `ps`.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;

use super::channel::TerminalMode;
use crate::transport::{Exec, Failure, FailureKind, Stdin};

/// Free of `!`, backslashes and newlines, which tcsh acts on even within single quotes. `$0` is a random word.
const BOOTSTRAP: &str = r#"echo $0:$$;echo $0:$$ >&2;_pn=${IFS#??};IFS= read -r _pl&&eval "$_pl""#;

/// Calls `_px`, which runs the command and marks the end of both streams, as a background child may keep them open long
/// after. Each stream passes through `cat`, with a second one to take over when the link is lost, or else the command
/// would die at its next write. The shells trap TERM rather than ignore it, as the command would inherit that.
const RELAYED: &str = concat!(
    r#"_pr(){ trap '' TERM;LC_ALL=C cat 2>/dev/null||exec cat >/dev/null;};trap : TERM;"#,
    r#"{ trap : TERM;{ trap : TERM;_px 3>&-;} 2>&1 >&3|_pr >&2 3>&-;} 3>&1|_pr"#,
);

/// On a terminal the command writes directly, so that it sees one.
const ON_A_TERMINAL: &str = "trap '' HUP;trap : TERM;_px";

/// A terminal has no end of file, so there the input comes in base64 and ends at an empty line.
const DECODE_INPUT: &str = "sed '/^$/q'|base64 -d|";

const LONGEST_LOGGED: usize = 600;

/// Under run-as the command is appended, unused, for sudo's log. In base64 it is safe from the login shell, and does
/// not match the command's own `pgrep -f`.
pub fn bootstrap(word: &str, logged: Option<&str>) -> String {
    let logged = logged.map(|command| BASE64.encode(&command[..command.floor_char_boundary(LONGEST_LOGGED)]));
    format!("/bin/sh -c '{BOOTSTRAP}' {word} {}", logged.unwrap_or_default())
}

/// Shortens a message from sudo that quotes the whole bootstrap.
pub fn without_bootstrap(message: &str) -> String {
    let around = message.split_once(&format!(" -c {BOOTSTRAP}"));
    let shortened = around.and_then(|(before, after)| Some(format!("{before}{}", &after[after.find('\'')?..])));
    shortened.unwrap_or_else(|| message.into())
}

pub fn start_marker(word: &str) -> String {
    format!("{word}:")
}

/// It starts with a rare byte, so that ordinary output is never held back as a possible start of it.
pub fn end_marker(word: &str) -> String {
    format!("\x1e{word}:")
}

/// The line that runs a checked command. Under `run_as` it starts in that user's home, as with Bolt.
pub fn wrapper(exec: &Exec, end_word: &str, run_as: Option<&str>, terminal: TerminalMode) -> String {
    let on_terminal = terminal != TerminalMode::None;
    let after_sudo = if run_as.is_some() { r#"cd 2>/dev/null||cd /;[ "$LANGUAGE" = C ]&&unset LANGUAGE;"# } else { "" };
    let command = quote(&exec.command);
    let (before, after) = match (on_terminal, &exec.stdin) {
        (false, _) => ("", ""),
        (true, Stdin::Empty) => ("", " </dev/null"),
        (true, _) => (DECODE_INPUT, ""),
    };
    let mut variables = String::new();
    for (name, value) in &exec.env {
        variables += &format!("{name}={} ", quote(value));
    }
    let mark = format!(r#"printf '\036{end_word}:%d\n' $_ps"#);
    let run = format!("_px(){{ {before}{variables}/bin/sh -c {command}{after};_ps=$?;{mark};{mark} >&2;}}");
    let call = if on_terminal { ON_A_TERMINAL } else { RELAYED };
    format!("{after_sudo}{run};{call}")
}

/// The line that starts `stop.sh` on the wrapper with this process id.
pub fn stopper(process: u32, word: &str) -> String {
    format!("set -- {process} {word};eval {}", quote(include_str!("stop.sh")))
}

/// One word on one line. The bootstrap keeps a newline in `$_pn`, which costs no process, as decoding would.
fn quote(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''").replace('\n', r#"'"$_pn"'"#))
}

/// One word that every login shell reads alike.
pub fn login_word(text: &str) -> Result<String, Failure> {
    if text.contains(|c: char| c.is_control() || matches!(c, '\'' | '!')) || text.ends_with('\\') {
        return Err(Failure::new(FailureKind::CommandError, format!("{text:?} cannot be passed to a login shell"))
            .cure("Leave quotes, `!` and control characters out of the run-as settings."));
    }
    Ok(format!("'{text}'"))
}
