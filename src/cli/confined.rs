//! The command line of an account whose sshd `ForceCommand` is `pupdeck --confined`.
//!
//! What follows `ssh HOST` reaches us as `SSH_ORIGINAL_COMMAND`. It is never given to a shell, and it may use only
//! what is listed here, so a subcommand or flag added later stays out of reach until somebody decides otherwise.
//! The exception is the lists in `views`, which only read the source: each is allowed with its own parameters.

use std::ffi::OsString;

use clap::ArgMatches;
use clap::parser::ValueSource;

use super::{arguments, lists};
use crate::problem::{Problem, Result};
use crate::views;
use crate::views::command::Form;

const SUBCOMMANDS: [&str; 9] =
    ["nodes", "node", "failures", "check", "query", "incident", "runs list", "runs show", "runs verify"];
const FLAGS: [&str; 27] = [
    "query",
    "role",
    "env",
    "status",
    "fact",
    "class",
    "below",
    "scope",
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
    "loose",
    "changes",
    "syslog",
    "critical-failed",
    "warning-failed",
    "critical-silent",
    "warning-silent",
];

/// `own` is the administrator's command line. If it says `--confined`, the visitor's words are added to it.
pub fn words(mut own: Vec<OsString>) -> Result<Vec<OsString>> {
    if !own.iter().any(|word| word == "--confined") {
        return Ok(own);
    }
    let asked = std::env::var_os("SSH_ORIGINAL_COMMAND").unwrap_or_default();
    let asked = asked.to_str().and_then(shlex::split).ok_or_else(|| refusal("the command's quoting is unfinished"))?;
    let asked = asked.strip_prefix(&["pupdeck".to_owned()]).unwrap_or(&asked);
    // The visitor's flags are checked alone, since the administrator may use any.
    let visitor = parse(&[&["pupdeck".to_owned()], asked].concat())?;
    check_flags(&visitor)?;
    check_subcommand(&visitor)?;
    own.extend(asked.iter().map(OsString::from));
    check_subcommand(&parse(&own)?)?;
    Ok(own)
}

fn parse(words: &[impl Into<OsString> + Clone]) -> Result<ArgMatches> {
    match arguments::matches(words.iter().cloned()) {
        Ok(matches) => Ok(matches),
        Err(help) if !help.use_stderr() => help.exit(),
        Err(error) => Err(refusal(error.to_string().trim_start_matches("error: ").lines().next().unwrap_or_default())),
    }
}

fn check_subcommand(matches: &ArgMatches) -> Result<()> {
    let mut names = Vec::new();
    let mut level = matches;
    while let Some((name, inner)) = level.subcommand() {
        names.push(name);
        level = inner;
    }
    let path = names.join(" ");
    let is_console = path.is_empty();
    if is_console || allowed_subcommands().contains(&path.as_str()) {
        return Ok(());
    }
    Err(refusal(&format!("`{path}` is not allowed")))
}

fn check_flags(matches: &ArgMatches) -> Result<()> {
    let definition = arguments::definition();
    let mut next = Some((&definition, matches));
    while let Some((command, level)) = next {
        for arg in command.get_arguments() {
            let is_given = level.value_source(arg.get_id().as_str()) == Some(ValueSource::CommandLine);
            if let Some(flag) = arg.get_long()
                && is_given
                && !is_allowed_flag(command.get_name(), flag)
            {
                return Err(refusal(&format!("--{flag} is not allowed")));
            }
        }
        next = level.subcommand().and_then(|(name, inner)| Some((command.find_subcommand(name)?, inner)));
    }
    Ok(())
}

fn allowed_subcommands() -> Vec<&'static str> {
    SUBCOMMANDS.into_iter().chain(views::COMMANDS.iter().map(|list| list.name)).collect()
}

fn is_allowed_flag(command: &str, flag: &str) -> bool {
    let is_the_lists_own = lists::named(command)
        .is_some_and(|list| list.all_parameters().any(|own| own.name == flag && !matches!(own.form, Form::Snapshots)));
    is_the_lists_own || FLAGS.contains(&flag)
}

fn refusal(why: &str) -> Problem {
    Problem::refused(format!("this account is confined: {why}"))
        .next(format!("It can open the console (ssh -t), or use: {}.", allowed_subcommands().join(", ")))
}
