//! `pupdeck reports`, `events` and every other list in [`views::COMMANDS`]: one grammar and one way to print for all.

use std::collections::HashMap;
use std::path::PathBuf;

use clap::builder::{PossibleValue, PossibleValuesParser};
use clap::error::ErrorKind;
use clap::{Arg, ArgAction, ArgMatches};

use super::{Exit, Format, Invocation, layout, output, unmatched};
use crate::problem::{Problem, Result};
use crate::source::queries::ScopedSource;
use crate::text::{self, count_of};
use crate::views;
use crate::views::command::{Answer, Arguments, Extent, FILTER, Form, ListCommand, Syntax};
use crate::views::display::Clock;

/// One of the list commands, with what it was given.
pub struct ListArgs {
    command: &'static ListCommand,
    given: HashMap<&'static str, String>,
    snapshots: Vec<PathBuf>,
}

pub fn named(name: &str) -> Option<&'static ListCommand> {
    views::COMMANDS.iter().find(|command| command.name == name)
}

impl clap::Subcommand for ListArgs {
    fn augment_subcommands(root: clap::Command) -> clap::Command {
        root.subcommands(views::COMMANDS.iter().map(subcommand))
    }

    fn augment_subcommands_for_update(root: clap::Command) -> clap::Command {
        Self::augment_subcommands(root)
    }

    fn has_subcommand(name: &str) -> bool {
        named(name).is_some()
    }
}

impl clap::FromArgMatches for ListArgs {
    fn from_arg_matches(root: &ArgMatches) -> Result<Self, clap::Error> {
        let chosen = root.subcommand().and_then(|(name, matches)| Some((named(name)?, matches)));
        let (command, matches) = chosen.ok_or_else(|| clap::Error::new(ErrorKind::InvalidSubcommand))?;
        let mut given = HashMap::new();
        let mut snapshots = Vec::new();
        for Syntax { name, form, .. } in command.all_parameters() {
            let value = match form {
                Form::Switch => matches.get_flag(name).then(String::new),
                Form::Snapshots => {
                    snapshots.extend(matches.get_many::<PathBuf>(name).into_iter().flatten().cloned());
                    None
                }
                _ => matches.get_one::<String>(name).cloned(),
            };
            if let Some(value) = value {
                given.insert(*name, value);
            }
        }
        Ok(Self { command, given, snapshots })
    }

    fn update_from_arg_matches(&mut self, root: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(root)?;
        Ok(())
    }
}

fn subcommand(command: &ListCommand) -> clap::Command {
    let arguments = command.all_parameters().map(argument);
    clap::Command::new(command.name).about(command.about).args(arguments).after_help(examples(command))
}

fn argument(syntax: &Syntax) -> Arg {
    let argument = Arg::new(syntax.name).help(syntax.help);
    match syntax.form {
        Form::Operand => argument,
        Form::Switch => argument.long(syntax.name).action(ArgAction::SetTrue),
        Form::Snapshots => argument
            .long(syntax.name)
            .value_name("FILE")
            .value_parser(clap::value_parser!(PathBuf))
            .action(ArgAction::Append),
        Form::Option { placeholder } => argument.long(syntax.name).value_name(placeholder),
        Form::Choice { placeholder, words } => {
            let words = words().into_iter().map(|word| PossibleValue::new(&*word.leak()));
            argument
                .long(syntax.name)
                .value_name(placeholder)
                .value_parser(PossibleValuesParser::new(words))
                .ignore_case(true)
        }
    }
}

fn examples(command: &ListCommand) -> String {
    let mut help = "Examples:".to_owned();
    for (words, meaning) in command.examples {
        help += &format!("\n  # {meaning}\n  pupdeck {} {words}", command.name);
    }
    help
}

pub async fn run(ListArgs { command, given, snapshots }: ListArgs, call: &Invocation) -> Result<Exit> {
    let source = call.session.source().await?;
    let settings = call.session.settings();
    let clock = output::clock(&*source);
    let is_for_reading = call.format == Format::Table && !given.contains_key(FILTER.syntax.name);
    let extent = if is_for_reading { Extent::Screenful } else { Extent::Export };
    let earlier = futures::future::try_join_all(snapshots.iter().map(|path| call.session.other_snapshot(path))).await?;
    let arguments = Arguments { given, extent, settings, runs: call.session.past_runs(), earlier, clock: &clock };
    let view = (command.view)(&arguments)?;
    let filter = arguments.get(&FILTER)?.unwrap_or_default();
    let fleet = call.session.fleet(source, call.scope().await?.and(arguments.named_nodes()?));

    if !call.selectors.status.is_empty() && command.parameters.iter().any(|parameter| parameter.name == "outcome") {
        output::note(format_args!(
            "note: --status picks nodes by how they are now. To pick {}, use --outcome.",
            command.name
        ));
    }
    let answer = view.answer(&fleet, &clock, &filter).await?;
    print(&answer, call.format, &fleet, &clock).await?;
    explain(&answer, &filter);
    if answer.loaded == 0 {
        unmatched::check(call, &fleet.scope).await;
    }
    Ok(Exit::Success)
}

async fn print(answer: &Answer, format: Format, fleet: &ScopedSource, clock: &Clock) -> Result<()> {
    // JSON and CSV have every field, but names alone do not say what they were picked by.
    if let Some(summary) = &answer.summary
        && answer.loaded > 0
        && matches!(format, Format::Table | Format::Names)
    {
        output::note(summary);
    }
    match format {
        Format::Json | Format::Csv => output::print_table(&answer.rows.export(), format),
        Format::Names => {
            let names = answer.rows.certnames(fleet).await?.ok_or_else(|| {
                Problem::usage("--format names needs rows that stand for nodes").next("Use table, csv or json.")
            })?;
            output::print_names(names)
        }
        Format::Table if answer.kept == 0 => Ok(()),
        Format::Table => {
            let fitted = layout::fit_columns(answer.rows.printed(clock), layout::terminal_width());
            output::print_table(&fitted.table, format)?;
            if !fitted.left_out.is_empty() {
                output::remark(&format!("No room for: {}. A pipe gets every column.", fitted.left_out.join(", ")));
            }
            Ok(())
        }
    }
}

/// Says why the answer is empty, cut short or in doubt.
fn explain(answer: &Answer, filter: &str) {
    match &answer.caveat {
        Some(caveat) => output::remark(caveat),
        None if answer.loaded == 0 => output::remark(&answer.when_empty),
        None => {}
    }
    let loaded = count_of(answer.loaded, "row");
    if answer.loaded > 0 && answer.kept == 0 {
        output::remark(&format!("The filter `{}` leaves none of {loaded}.", text::fit(filter, 200)));
    }
    if answer.has_more {
        output::remark(&format!("The list stops after {loaded}. For more, use --limit N or --limit all."));
    }
}
