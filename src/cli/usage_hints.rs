//! Common mistakes on the command line, where clap's own answer would mislead.

use std::ffi::OsString;

use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{Command, Error};

const QUOTE_COMMAND: &str = "Quote the command, so that it is one word: pupdeck command run 'df -h'";

/// The error to give in place of the one that `words` met with.
pub fn explain(mut error: Error, definition: &Command, words: &[OsString]) -> Error {
    match error.kind() {
        // Help exits 0, so a script would take `command run df -h` for a run that went well.
        ErrorKind::DisplayHelp => {
            if let Some((run, flag)) = run_before(ErrorKind::DisplayHelp, definition, words) {
                let message = format!(
                    "{flag} here would ask for pupdeck's help, so nothing was run\n{}\nFor the help: pupdeck {run} --help\n",
                    advice(&run)
                );
                return Error::raw(ErrorKind::UnknownArgument, message);
            }
        }
        // clap suggests `--`, after which a command's words would still be too many.
        kind @ ErrorKind::UnknownArgument
            if run_before(kind, definition, words).is_some_and(|(run, _)| run == "command run") =>
        {
            error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![QUOTE_COMMAND.into()]));
        }
        // clap looks at one level only, and takes `run` for a misspelt `runs`.
        ErrorKind::InvalidSubcommand => {
            let verb = error.get(ContextKind::InvalidSubcommand).map(ToString::to_string).unwrap_or_default();
            let nouns = definition.get_subcommands().filter(|noun| noun.find_subcommand(&verb).is_some());
            let whole: Vec<_> = nouns.map(|noun| format!("{} {verb}", noun.get_name())).collect();
            if !whole.is_empty() {
                error.insert(ContextKind::SuggestedSubcommand, ContextValue::Strings(whole));
            }
        }
        _ => {}
    }
    error
}

/// The word that is no subcommand, unless it looks like a slip for one. No subcommand has a digit or a dot.
pub fn possible_node(error: &Error) -> Option<String> {
    let word = error.get(ContextKind::InvalidSubcommand)?.to_string();
    let is_slip = error.get(ContextKind::SuggestedSubcommand).is_some();
    (!is_slip || word.contains(|c: char| c.is_ascii_digit() || c == '.')).then_some(word)
}

fn advice(run: &str) -> &'static str {
    match run {
        "command run" => QUOTE_COMMAND,
        "script run" => "Put the script's own flags last, after --: pupdeck script run ./check.sh -r web -- -h",
        "task run" => "Parameters are NAME=VALUE, and `pupdeck task show NAME` lists them.",
        "plan run" => "Parameters are NAME=VALUE, and `pupdeck plan show NAME` lists them.",
        _ => "Quote a message or a path that has spaces, so that it is one word.",
    }
}

/// The run subcommand, and the word that caused an error of this kind, if the run had an operand before that word.
fn run_before(kind: ErrorKind, definition: &Command, words: &[OsString]) -> Option<(String, String)> {
    let is_cause =
        |&at: &usize| definition.clone().try_get_matches_from(&words[..=at]).is_err_and(|it| it.kind() == kind);
    let at = (1..words.len()).find(is_cause)?;
    let matches = definition.clone().ignore_errors(true).try_get_matches_from(&words[..at]).ok()?;
    let (noun, inner) = matches.subcommand()?;
    let (verb, given) = inner.subcommand()?;
    let command = definition.find_subcommand(noun)?.find_subcommand(verb)?;
    let is_run = command.get_arguments().any(|arg| arg.get_long() == Some("targets"));
    let has_operand = command.get_positionals().any(|arg| given.contains_id(arg.get_id().as_str()));
    (is_run && has_operand).then(|| (format!("{noun} {verb}"), words[at].to_string_lossy().into_owned()))
}
