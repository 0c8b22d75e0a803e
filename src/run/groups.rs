//! Reading a run's output as text: grouped, compared, searched and saved.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use aws_lc_rs::digest;
use indexmap::IndexMap;
use regex::Regex;

use super::journal::output::{Frame, OutputReader};
use super::journal::{Journal, RunId, RunRecord};
use super::scrollback::{OutputLine, Printer};
use super::{Ending, results};
use crate::problem::{Result, ResultExt};
use crate::text::own_name::{without_own_name, without_times};
use crate::text::{self, DiffLine};

/// Only this much of each output is compared.
const LONGEST_COMPARED: usize = 1 << 20;

/// Passes on every line of a node's output.
pub fn each_line(journal: &Journal, id: RunId, node: usize, mut each: impl FnMut(OutputLine)) -> Result<()> {
    let mut printer = Printer::default();
    OutputReader::new(journal, id, node).read(|kind, bytes| printer.feed(kind, bytes, &mut each))?;
    printer.finish(&mut each);
    Ok(())
}

/// What counts as the same output.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Likeness {
    #[default]
    Exact,
    /// Apart from times and each node's own name.
    Loose,
}

impl Likeness {
    fn comparable(self, line: String, node: &str) -> String {
        match self {
            Self::Exact => line,
            Self::Loose => without_times(&without_own_name(&line, node)).into_owned(),
        }
    }
}

/// Finds the nodes that ended the same way with the same output. It reads each node once, when it has ended.
#[derive(Default)]
pub struct Grouper {
    likeness: Likeness,
    fingerprints: Vec<Option<Vec<u8>>>,
}

impl Grouper {
    pub fn by(likeness: Likeness) -> Self {
        Self { likeness, fingerprints: Vec::new() }
    }

    /// The ended nodes, largest group first. Those that never started have no output to compare, so they come last.
    pub fn groups(&mut self, journal: &Journal, record: &RunRecord) -> Vec<Vec<usize>> {
        self.fingerprints.resize(record.nodes.len(), None);
        let mut groups: IndexMap<_, Vec<usize>> = IndexMap::new();
        for (node, (state, known)) in record.nodes.iter().zip(&mut self.fingerprints).enumerate() {
            let Some(Ending { outcome, reason, verdict, .. }) = state.ending.as_deref() else { continue };
            let read = || match self.likeness {
                _ if record.only_asks() => Vec::new(),
                Likeness::Exact => fingerprint(journal, record.id, node),
                Likeness::Loose => loose_fingerprint(journal, record, node),
            };
            let output = state.started.map(|_| &**known.get_or_insert_with(read));
            groups.entry((outcome, reason, verdict, output)).or_default().push(node);
        }
        let mut groups: Vec<_> = groups.into_values().collect();
        groups.sort_by_key(|nodes| (record.nodes[nodes[0]].started.is_none(), std::cmp::Reverse(nodes.len())));
        groups
    }
}

/// Each stream is hashed apart, since the way that they interleave differs from node to node.
fn fingerprint(journal: &Journal, id: RunId, node: usize) -> Vec<u8> {
    let mut streams = [(); 3].map(|()| digest::Context::new(&digest::SHA256));
    // Output that is private counts as none, which leaves the nodes grouped by how they ended.
    let _ = OutputReader::new(journal, id, node).read(|kind, bytes| match kind {
        Frame::Stdout => streams[0].update(bytes),
        Frame::Stderr => streams[1].update(bytes),
        Frame::Note => streams[2].update(bytes),
        // What was cut may have differed.
        Frame::Cut => streams[2].update(&node.to_le_bytes()),
        // A group is shown as its first node, so even the steps that print nothing must be the same.
        Frame::Step => streams.iter_mut().for_each(|stream| stream.update(bytes)),
        Frame::Result => {}
    });
    streams.into_iter().flat_map(|stream| stream.finish().as_ref().to_vec()).collect()
}

fn loose_fingerprint(journal: &Journal, record: &RunRecord, node: usize) -> Vec<u8> {
    let mut streams = [(); 2].map(|()| digest::Context::new(&digest::SHA256));
    let _ = each_line(journal, record.id, node, |line| {
        let text = Likeness::Loose.comparable(line.text, record.name(node)) + "\n";
        match line.source {
            Frame::Stderr => streams[1].update(text.as_bytes()),
            Frame::Step => streams.iter_mut().for_each(|stream| stream.update(text.as_bytes())),
            Frame::Cut => streams[0].update(&node.to_le_bytes()),
            _ => streams[0].update(text.as_bytes()),
        }
    });
    streams.into_iter().flat_map(|stream| stream.finish().as_ref().to_vec()).collect()
}

/// What `node` printed, as changes to what `majority` printed.
pub fn diff(
    journal: &Journal,
    record: &RunRecord,
    majority: usize,
    node: usize,
    likeness: Likeness,
) -> Result<Vec<DiffLine>> {
    let head = |node| {
        let mut head = String::new();
        let keep = |line: OutputLine| {
            if head.len() < LONGEST_COMPARED {
                head.extend([&likeness.comparable(line.text, record.name(node)), "\n"]);
            }
        };
        each_line(journal, record.id, node, keep).map(|()| head)
    };
    // A place is shown as a gap, and the first would stand between nothing.
    Ok(text::diff(&head(majority)?, &head(node)?).into_iter().skip(1).collect())
}

/// Counts the lines of one node that match, taking up where it left off.
pub struct Matcher {
    reader: OutputReader,
    printer: Printer,
    count: usize,
}

impl Matcher {
    pub fn new(journal: &Journal, id: RunId, node: usize) -> Self {
        Self { reader: OutputReader::new(journal, id, node), printer: Printer::default(), count: 0 }
    }

    pub fn count(&mut self, pattern: &Regex) -> usize {
        let mut tally = |line: OutputLine| self.count += usize::from(pattern.is_match(&line.text));
        let _ = self.reader.read(|kind, bytes| self.printer.feed(kind, bytes, &mut tally));
        self.count + self.printer.unfinished().filter(|line| pattern.is_match(&line.text)).count()
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    WithOutput,
    /// For a run whose output has been streamed already.
    OutcomesOnly,
}

/// All output as safe text, with equal output shown once. Failures come last, where a terminal leaves them in view.
pub fn write_text(journal: &Journal, record: &RunRecord, detail: Detail, out: &mut dyn Write) -> io::Result<()> {
    let mut groups = Grouper::default().groups(journal, record);
    groups.extend(record.positions(|node| node.is_running()).into_iter().map(|node| vec![node]));
    groups.sort_by_key(|nodes| record.nodes[nodes[0]].outcome().is_some_and(super::Outcome::is_failure));
    for nodes in groups {
        writeln!(out, "{}", heading(record, &nodes))?;
        if detail == Detail::WithOutput && record.only_asks() {
            for &node in &nodes {
                let name = text::safe_line(record.name(node));
                let mut lines = Vec::new();
                // Private output leaves the answer in the heading.
                let _ = each_line(journal, record.id, node, |line| lines.push(line.text));
                lines.iter().try_for_each(|line| writeln!(out, "  {name}  {line}"))?;
            }
        } else if detail == Detail::WithOutput {
            write_output(journal, record.id, nodes[0], out)?;
        }
        for &node in &nodes {
            if let Some(hash) = record.nodes[node].ending.as_ref().and_then(|ending| ending.report_hash.as_ref()) {
                writeln!(out, "  {}", text::safe_line(&format!("report {hash} of {}", record.name(node))))?;
            }
        }
    }
    out.flush()
}

/// The groups, numbered from the largest: its output, and then how each other one differs from it.
pub fn write_diffs(journal: &Journal, record: &RunRecord, likeness: Likeness, out: &mut dyn Write) -> io::Result<()> {
    let groups = Grouper::by(likeness).groups(journal, record);
    for (index, nodes) in groups.iter().enumerate() {
        writeln!(out, "group {}: {}", index + 1, heading(record, nodes))?;
        if index == 0 {
            write_output(journal, record.id, nodes[0], out)?;
        } else if record.nodes[nodes[0]].started.is_some() {
            // Output that cannot be read has been named as such under the first group.
            let changes = diff(journal, record, groups[0][0], nodes[0], likeness).unwrap_or_default();
            for change in &changes {
                writeln!(out, "{change}")?;
            }
        }
    }
    Ok(())
}

fn heading(record: &RunRecord, nodes: &[usize]) -> String {
    let names = text::fold_names(nodes.iter().map(|&node| record.name(node))).join(", ");
    let count = if nodes.len() > 1 { format!(" ({})", text::thousands(nodes.len())) } else { String::new() };
    let ending = results::describe(record.nodes[nodes[0]].ending.as_deref());
    text::safe_line(&format!("{names}{count}  {ending}")).into_owned()
}

fn write_output(journal: &Journal, id: RunId, node: usize, out: &mut dyn Write) -> io::Result<()> {
    let mut written = Ok(());
    let read = each_line(journal, id, node, |line| {
        if written.is_ok() {
            written = writeln!(out, "  {}", line.text);
        }
    });
    written?;
    read.or_else(|problem| writeln!(out, "  ({})", text::safe_line(&problem.cause)))
}

/// Writes [`write_text`] to a new file that only its owner can read.
pub fn save(journal: &Journal, record: &RunRecord, path: &Path) -> Result<()> {
    let file = File::options().write(true).create_new(true).mode(0o600).open(path);
    let written = file.and_then(|file| write_text(journal, record, Detail::WithOutput, &mut io::BufWriter::new(file)));
    written.or_failed(format!("cannot save {}", path.display()))
}
