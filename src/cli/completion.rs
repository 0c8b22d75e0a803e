//! Completion in the shell. Its script calls pupdeck again at each Tab, so names come from the fleet as it is.

use std::ffi::{OsStr, OsString};
use std::time::Duration;

use clap::{Arg, Args};
use clap_complete::env::Shells;
use clap_complete::{ArgValueCandidates, ArgValueCompleter, CompleteEnv, CompletionCandidate, Shell};

use super::arguments::{self, CommandLine};
use super::session_flags::SessionFlags;
use super::{Exit, output};
use crate::bolt::plan::Plan;
use crate::bolt::task::Task;
use crate::launch::local_paths;
use crate::pql::{Entity, Scope};
use crate::problem::{Problem, Result};
use crate::session::Session;
use crate::text;

const VARIABLE: &str = "PUPDECK_COMPLETE";
/// A server that is down must not hang the shell.
const PATIENCE: Duration = Duration::from_secs(2);
const MOST_RUNS: usize = 30;
/// When zsh loads the script from its function path, that is already the first Tab.
const ZSH_AUTOLOAD: &str = "if [[ $funcstack[1] == _pupdeck ]]; then _clap_dynamic_completer_pupdeck \"$@\"; fi\n";

#[derive(Clone, Copy)]
enum Names {
    Nodes,
    Roles,
    Scopes,
    Tasks,
    Plans,
    Runs,
}

pub fn script(shell: Shell) -> Result<Exit> {
    let shells = Shells::builtins();
    let completer =
        shells.completer(&shell.to_string()).ok_or_else(|| Problem::usage(format!("{shell} has no completion")))?;
    output::print(|out| {
        completer.write_registration(VARIABLE, "pupdeck", "pupdeck", "pupdeck", out)?;
        out.write_all(if shell == Shell::Zsh { ZSH_AUTOLOAD.as_bytes() } else { b"" })
    })?;
    Ok(Exit::Success)
}

/// Answers the script, if this call comes from it. A confined account's command line never starts so.
pub fn answer() -> bool {
    if std::env::args_os().nth(1).is_none_or(|word| word != "--") {
        return false;
    }
    let completion =
        CompleteEnv::with_factory(|| with_nodes(with_candidates(arguments::definition(), ""))).var(VARIABLE);
    completion.try_complete(std::env::args_os(), std::env::current_dir().ok().as_deref()).unwrap_or(true)
}

/// For `pupdeck NAME`. While the word may be a subcommand, the server is not asked.
fn with_nodes(root: clap::Command) -> clap::Command {
    let commands: Vec<String> = root.get_subcommands().map(|command| command.get_name().into()).collect();
    let nodes = move |typed: &OsStr| {
        let typed = typed.to_string_lossy();
        if typed.starts_with('-') || commands.iter().any(|command| command.starts_with(&*typed)) {
            return Vec::new();
        }
        let mut nodes = Names::Nodes.candidates();
        nodes.retain(|node| node.get_value().to_string_lossy().starts_with(&*typed));
        nodes
    };
    root.arg(Arg::new("NODE").add(ArgValueCompleter::new(nodes)))
}

/// `parent` is the subcommand above this one.
fn with_candidates(command: clap::Command, parent: &str) -> clap::Command {
    let name = command.get_name().to_owned();
    let add = |arg: Arg| {
        let names = match (arg.get_long(), parent, name.as_str(), arg.get_id().as_str()) {
            (Some("node" | "targets"), ..) | (None, .., "NODE") | (None, _, "node", "name") => Names::Nodes,
            (Some("role"), ..) => Names::Roles,
            (Some("scope"), ..) | (None, "scope", "delete", _) => Names::Scopes,
            (None, "task", _, "name" | "task") => Names::Tasks,
            (None, "plan", _, "name" | "plan") => Names::Plans,
            (None, "runs", _, "id") => Names::Runs,
            _ => return arg,
        };
        let is_list = matches!(arg.get_long(), Some("targets" | "role"));
        arg.value_delimiter(is_list.then_some(',')).add(ArgValueCandidates::new(move || names.candidates()))
    };
    command.mut_args(add).mut_subcommands(|inner| with_candidates(inner, &name))
}

impl Names {
    /// None where anything goes wrong: a complaint would land in the middle of the command line.
    fn candidates(self) -> Vec<CompletionCandidate> {
        let Ok(runtime) = tokio::runtime::Runtime::new() else { return Vec::new() };
        let found = runtime.block_on(async { tokio::time::timeout(PATIENCE, self.find()).await });
        runtime.shutdown_background();
        // Nodes choose their own names and roles, and not every shell quotes what it completes.
        let is_plain =
            |name: &str| !name.starts_with('-') && name.chars().all(|c| c.is_alphanumeric() || "._-:/".contains(c));
        let found = found.ok().and_then(Result::ok).unwrap_or_default().into_iter().filter(|(name, _)| is_plain(name));
        found
            .map(|(name, help)| CompletionCandidate::new(name).help(help.map(|help| text::fit(&help, 60).into())))
            .collect()
    }

    /// Each with a few words on it, if there are any.
    async fn find(self) -> Result<Vec<(String, Option<String>)>> {
        let session = session_of_line()?;
        let fleet = async || Ok::<_, Problem>(session.fleet(session.source().await?, Scope::default()));
        let mut names: Vec<String> = match self {
            Self::Nodes => fleet().await?.names(Entity::Nodes, None).await?,
            Self::Roles => fleet().await?.roles(None).await?.into_values().collect(),
            Self::Scopes => session.saved_scopes()?.into_iter().map(|scope| scope.entry.name).collect(),
            Self::Tasks => Task::list(&local_paths(&session)?.modules).into_iter().map(|(name, _)| name).collect(),
            Self::Plans => Plan::list(&local_paths(&session)?.modules).into_iter().map(|(name, _)| name).collect(),
            Self::Runs => {
                let index = session.run_index();
                let runs = index.runs()?.flatten().take(MOST_RUNS);
                return Ok(runs.map(|run| (run.id.to_string(), Some(run.title.clone()))).collect());
            }
        };
        names.sort();
        names.dedup();
        Ok(names.into_iter().map(|name| (name, None)).collect())
    }
}

/// The session that the unfinished command line names, with flags such as `--context`.
fn session_of_line() -> Result<Session> {
    let flags = SessionFlags::augment_args(clap::Command::new("pupdeck"));
    let mut typed = std::env::args_os().map(|word| word.to_string_lossy().into_owned());
    let mut words = vec![OsString::from("pupdeck")];
    while let Some(word) = typed.next() {
        let is_it = |flag: &&Arg| {
            let spellings =
                [flag.get_long().map(|long| format!("--{long}")), flag.get_short().map(|short| format!("-{short}"))];
            spellings.iter().flatten().any(|spelling| word.split('=').next() == Some(spelling))
        };
        let Some(flag) = flags.get_arguments().find(is_it) else { continue };
        let value = (flag.get_action().takes_values() && !word.contains('=')).then(|| typed.next()).flatten();
        if flag.get_long() != Some("show-secrets") {
            words.extend([word].into_iter().chain(value).map(OsString::from));
        }
    }
    Session::open(CommandLine::parse(words).map_err(Problem::usage)?.shared.session.try_into()?)
}
