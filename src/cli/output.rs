//! Data goes to stdout, in the format asked for; everything else goes to stderr.

use std::io::{self, BufWriter, ErrorKind, Stdout, Write};

use jiff::tz::TimeZone;
use serde::Serialize;

use super::layout;
use crate::model::{Table, value_text};
use crate::pql::Advice;
use crate::problem::{Problem, ProblemKind, Result, ResultExt};
use crate::source::Source;
use crate::text;
use crate::views::display::Clock;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Table,
    Json,
    Csv,
    Names,
}

/// What `--format` takes: a [`Format`], or one that only `check` or `impact` has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum FormatFlag {
    #[default]
    #[value(alias = "human")]
    Table,
    Json,
    Csv,
    Names,
    Prometheus,
    Markdown,
}

impl TryFrom<FormatFlag> for Format {
    type Error = Problem;

    fn try_from(flag: FormatFlag) -> Result<Self> {
        Ok(match flag {
            FormatFlag::Table => Self::Table,
            FormatFlag::Json => Self::Json,
            FormatFlag::Csv => Self::Csv,
            FormatFlag::Names => Self::Names,
            FormatFlag::Markdown => {
                return Err(
                    Problem::usage("only `impact` prints --format markdown").next("Use table, json, csv or names.")
                );
            }
            FormatFlag::Prometheus => {
                return Err(
                    Problem::usage("only `check` prints --format prometheus").next("Use table, json, csv or names.")
                );
            }
        })
    }
}

/// Flush it, through [`written`], when done.
pub fn stdout() -> BufWriter<Stdout> {
    BufWriter::with_capacity(1 << 16, io::stdout())
}

/// The result of a write to stdout. A reader that has gone ends the program quietly.
pub fn written<T>(result: io::Result<T>) -> Result<T> {
    match result {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Err(Problem::new(ProblemKind::OutputClosed, error)),
        other => other.or_failed("cannot write the output"),
    }
}

/// For a command whose exit code is a verdict: a reader that has gone must not turn a failure into a success.
pub fn read_or_not(printed: Result<()>) -> Result<()> {
    printed.or_else(|problem| if problem.kind == ProblemKind::OutputClosed { Ok(()) } else { Err(problem) })
}

/// Writes to stdout and flushes.
pub fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let mut out = stdout();
    written(write(&mut out).and_then(|()| out.flush()))
}

/// Text for people, made safe for their terminal, with a line feed after it.
pub fn print_text(text: &str) -> Result<()> {
    print(|out| writeln!(out, "{}", text::safe_block(text)))
}

pub fn print_json(value: &impl Serialize) -> Result<()> {
    print(|out| writeln!(out, "{}", text::safe_json(&serde_json::to_string_pretty(value)?)))
}

/// `names` prints the `certname` column, each name once.
pub fn print_table(table: &Table, format: Format) -> Result<()> {
    match format {
        Format::Table if table.columns.is_empty() => Ok(()),
        Format::Table => print(|out| match layout::terminal_width() {
            Some(width) => layout::write_table(table, width, out),
            None => table.write_text(out),
        }),
        Format::Json => print(|out| table.write_json(out)),
        Format::Csv => print(|out| table.write_csv(out)),
        Format::Names if table.rows.is_empty() => Ok(()),
        Format::Names => {
            let column = table.columns.iter().position(|name| name == "certname").ok_or_else(|| {
                Problem::usage("--format names needs rows that have a certname").next("Use table, csv or json.")
            })?;
            let names: indexmap::IndexSet<_> = table.rows.iter().map(|row| value_text(&row[column])).collect();
            print_names(names)
        }
    }
}

/// One on each line, as `--targets -` reads them.
pub fn print_names(names: impl IntoIterator<Item = impl AsRef<str>>) -> Result<()> {
    print(|out| {
        for name in names {
            writeln!(out, "{}", text::safe_line(name.as_ref()))?;
        }
        Ok(())
    })
}

/// A line on stderr, made safe. Unlike `eprintln!`, it does not panic when stderr is closed.
pub fn note(message: impl std::fmt::Display) {
    let _ = writeln!(io::stderr(), "{}", text::safe_block(&message.to_string()));
}

/// As [`note`], for sentences, which are broken between words to fit a terminal.
pub fn remark(sentences: &str) {
    let Some(width) = layout::terminal_width() else { return note(sentences) };
    for line in sentences.lines().flat_map(|line| text::wrap(line, width)) {
        note(line.trim_end());
    }
}

/// The source's time, in this machine's zone.
pub fn clock(source: &dyn Source) -> Clock {
    Clock { now: source.now(), zone: TimeZone::system() }
}

/// Says that a valid query may not mean what it seems to.
pub fn advise(advice: Advice) {
    note(format_args!("note: {}", advice.text));
}
