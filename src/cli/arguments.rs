//! The command line's grammar.
//!
//! Shared options work before, between and after subcommands. clap's `global` would keep only the values given at the
//! innermost level, so that `--fact a=1 command run … --fact b=2` would reach more nodes than was asked. Each level
//! has its own copy instead, and the values from all levels are then read as one list.

use std::ffi::{OsStr, OsString};
use std::io::IsTerminal;

use clap::parser::ValueSource;
use clap::{ArgMatches, Args, CommandFactory, FromArgMatches, Parser, Subcommand};

use super::log::LogFlags;
use super::output::FormatFlag;
use super::selectors::SelectorFlags;
use super::session_flags::SessionFlags;
use super::{
    check, classes, doctor, failures, impact, incident, inventory, jobs, lists, lookup, node, nodes, query, runs,
    scope, snapshot, terraform, usage_hints,
};

pub const INVITATION: &str = "With no command, pupdeck opens the console, and with a node's name, that node's page.\nTry it with nothing set up: pupdeck --demo";

/// A terminal operations console for Puppet fleets
#[derive(Parser)]
#[command(name = "pupdeck", bin_name = "pupdeck", version, max_term_width = 110, after_help = INVITATION)]
struct Root {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
#[expect(clippy::large_enum_variant, reason = "a process has one command")]
pub enum Command {
    /// List nodes with their status
    Nodes(nodes::NodesArgs),
    /// Say what one node is, and what is wrong with it
    Node(node::NodeArgs),
    /// Group failing nodes by cause
    Failures(failures::FailuresArgs),
    /// Check the fleet, as a monitoring plugin: exits 0, 1, 2, or 3 if it cannot tell
    Check(check::CheckArgs),
    #[command(flatten)]
    List(lists::ListArgs),
    /// Print the rows of a PQL query
    Query(query::QueryArgs),
    /// Keep selectors under a name
    Scope(scope::ScopeArgs),
    #[command(flatten)]
    Job(jobs::JobCommand),
    /// List, show and resume runs
    Runs(runs::RunsArgs),
    /// Write Markdown on the runs that had a reason, for the ticket
    Incident(incident::IncidentArgs),
    /// Show the targets that Bolt's inventory gives
    Inventory(inventory::InventoryArgs),
    /// Save and compare offline copies of the fleet
    Snapshot(snapshot::SnapshotArgs),
    /// Look up a Hiera key for a node
    Lookup(lookup::LookupArgs),
    /// Compare the classes that nodes should have with those applied
    Classes(classes::ClassesArgs),
    /// Show what a change to the control repository will do to each node
    Impact(impact::ImpactArgs),
    /// Compare Terraform state with the fleet
    Terraform(terraform::TerraformArgs),
    /// Show the settings in use and test PuppetDB and SSH
    Doctor(doctor::DoctorArgs),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    /// Print the manual page, as roff
    Man,
}

#[derive(Args)]
#[group(skip)]
pub struct GlobalFlags {
    #[command(flatten, next_help_heading = "Selectors (a node must match all)")]
    pub selectors: SelectorFlags,
    #[command(flatten, next_help_heading = "Global options")]
    pub session: SessionFlags,
    #[command(flatten)]
    pub log: LogFlags,
    /// How to print data [default: table]
    #[arg(id = "global_format", long = "format", value_name = "FORMAT", ignore_case = true)]
    pub format: Option<FormatFlag>,
}

pub struct CommandLine {
    pub command: Option<Command>,
    /// With no command, the node whose page the console opens on.
    pub node: Option<String>,
    pub shared: GlobalFlags,
}

impl CommandLine {
    /// The first word is the program's name.
    pub fn parse(words: impl IntoIterator<Item = impl Into<OsString> + Clone>) -> Result<Self, clap::Error> {
        let matches = matches(words)?;
        let alone = shared_alone();
        let levels = std::iter::successors(Some(&matches), |level| level.subcommand().map(|(_, inner)| inner));
        let shared_words: Vec<_> =
            levels.flat_map(|level| alone.get_arguments().flat_map(move |arg| spelled_out(arg, level))).collect();
        let shared = GlobalFlags::from_arg_matches(&alone.no_binary_name(true).try_get_matches_from(shared_words)?)?;
        Ok(Self { command: Root::from_arg_matches(&matches)?.command, node: None, shared })
    }

    /// Reads `pupdeck NAME`, for words that [`parse`](Self::parse) refused. In a script it stays a mistake.
    pub fn naming_a_node(words: &[OsString], error: clap::Error) -> Result<Self, clap::Error> {
        let Some(name) = usage_hints::possible_node(&error).filter(|_| std::io::stdout().is_terminal()) else {
            return Err(error);
        };
        let places = (1..words.len()).filter(|&at| words[at] == *name);
        let mut without_it = places.filter_map(|at| Self::parse([&words[..at], &words[at + 1..]].concat()).ok());
        without_it.find(|line| line.command.is_none()).map(|line| Self { node: Some(name), ..line }).ok_or(error)
    }
}

pub fn matches(words: impl IntoIterator<Item = impl Into<OsString>>) -> Result<ArgMatches, clap::Error> {
    let words: Vec<OsString> = words.into_iter().map(Into::into).collect();
    // Giving every subcommand the shared options would be half of the program's start.
    let needed = sharing_with(&|name| words.iter().any(|word| word == name));
    needed.try_get_matches_from(&words).map_err(|error| usage_hints::explain(error, &definition(), &words))
}

/// For words that do not parse: the first that is a subcommand's name.
pub fn likely_subcommand(words: &[OsString]) -> Option<&OsString> {
    let root = own_definition();
    words.iter().skip(1).find(|word| root.find_subcommand(word).is_some())
}

pub fn definition() -> clap::Command {
    sharing_with(&|_| true)
}

/// With the shared options at the top, and in the subcommands whose names pass.
fn sharing_with(passes: &dyn Fn(&str) -> bool) -> clap::Command {
    fn share(command: clap::Command, shared: &clap::Command, passes: &dyn Fn(&str) -> bool) -> clap::Command {
        let share_if_named =
            |inner: clap::Command| if passes(inner.get_name()) { share(inner, shared, passes) } else { inner };
        command.args(shared.get_arguments()).mut_subcommands(share_if_named)
    }
    share(own_definition(), &shared_alone(), passes)
}

/// Without the shared options.
pub fn own_definition() -> clap::Command {
    Root::command()
}

fn shared_alone() -> clap::Command {
    GlobalFlags::augment_args(clap::Command::new("pupdeck"))
}

/// The words that would give `arg` the values that it has at one level.
fn spelled_out(arg: &clap::Arg, level: &ArgMatches) -> Vec<OsString> {
    let id = arg.get_id().as_str();
    let (Some(long), Some(ValueSource::CommandLine)) = (arg.get_long(), level.value_source(id)) else { return vec![] };
    if !arg.get_action().takes_values() {
        return vec![format!("--{long}").into()];
    }
    let word = |value: &OsStr| OsString::from_iter([format!("--{long}=").as_ref(), value]);
    let values: Vec<_> = level.get_raw(id).into_iter().flatten().collect();
    match arg.get_value_delimiter() {
        Some(delimiter) => vec![word(&values.join(delimiter.to_string().as_ref() as &OsStr))],
        None => values.into_iter().map(word).collect(),
    }
}
