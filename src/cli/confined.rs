//! The command line of an account whose sshd `ForceCommand` is `pupdeck --confined`.
//!
//! What follows `ssh HOST` reaches us as `SSH_ORIGINAL_COMMAND`. It is never given to a shell, and it may use only
//! what is listed here, so a subcommand or flag added later stays out of reach until somebody decides otherwise.

use std::ffi::OsString;

use clap::ArgMatches;
use clap::parser::ValueSource;

use super::arguments;
use crate::problem::{Problem, Result};

/// The empty one is the console.
const SUBCOMMANDS: [&str; 6] = ["", "nodes", "failures", "query", "runs list", "runs show"];
const FLAGS: [&str; 18] = [
    "query",
    "role",
    "env",
    "status",
    "fact",
    "class",
    "format",
    "context",
    "read-only",
    "show-secrets",
    "since",
    "until",
    "node",
    "user",
    "by-node",
    "follow",
    "diff",
    "group",
];

/// `own` is the administrator's command line. If it says `--confined`, the visitor's words are added to it.
pub fn words(mut own: Vec<OsString>) -> Result<Vec<OsString>> {
    if !own.iter().any(|word| word == "--confined") {
        return Ok(own);
    }
    let asked = std::env::var_os("SSH_ORIGINAL_COMMAND").unwrap_or_default();
    let asked = asked.to_str().and_then(shlex::split).ok_or_else(|| refusal("the command's quoting is unfinished"))?;
    let asked = asked.strip_prefix(&["pupdeck".to_owned()]).unwrap_or(&asked);
    check(&[&["pupdeck".to_owned()], asked].concat(), true)?;
    own.extend(asked.iter().map(OsString::from));
    check(&own, false)?;
    Ok(own)
}

fn check(words: &[impl Into<OsString> + Clone], limits_flags: bool) -> Result<()> {
    let definition = arguments::definition();
    let matches = match arguments::matches(words.iter().cloned()) {
        Ok(matches) => matches,
        Err(help) if !help.use_stderr() => help.exit(),
        Err(error) => {
            return Err(refusal(error.to_string().trim_start_matches("error: ").lines().next().unwrap_or_default()));
        }
    };
    let mut command = &definition;
    let mut level = &matches;
    let mut path = Vec::new();
    loop {
        if let Some(flag) = forbidden_flag(command, level).filter(|_| limits_flags) {
            return Err(refusal(&format!("--{flag} is not allowed")));
        }
        let inner = level.subcommand().and_then(|(name, inner)| Some((command.find_subcommand(name)?, inner)));
        let Some(inner) = inner else { break };
        (command, level) = inner;
        path.push(command.get_name());
    }
    let path = path.join(" ");
    if SUBCOMMANDS.contains(&path.as_str()) { Ok(()) } else { Err(refusal(&format!("`{path}` is not allowed"))) }
}

fn forbidden_flag<'a>(command: &'a clap::Command, level: &ArgMatches) -> Option<&'a str> {
    let is_given = |arg: &&clap::Arg| level.value_source(arg.get_id().as_str()) == Some(ValueSource::CommandLine);
    command.get_arguments().filter(is_given).filter_map(clap::Arg::get_long).find(|flag| !FLAGS.contains(flag))
}

fn refusal(why: &str) -> Problem {
    Problem::refused(format!("this account is confined: {why}"))
        .next(format!("It can open the console (ssh -t), or use: {}.", SUBCOMMANDS[1..].join(", ")))
}
