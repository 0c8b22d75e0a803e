//! The note for the ticket.
//!
//! Whatever a node or a user wrote goes in a code span, where no renderer makes a link, a picture or a mention of it.

use jiff::Timestamp;

use super::{Aftermath, Incident};
use crate::run::journal::{CausesAtStart, RunRecord};
use crate::run::results;
use crate::text::{self, count_of};
use crate::triage::Cause;

const LONGEST_TEXT: usize = 2_000;

fn time(time: Timestamp) -> String {
    time.strftime("%F %T UTC").to_string()
}

/// On one line, between more backticks than it holds in a row.
fn code_span(text: &str) -> String {
    let text = text::safe_line(text);
    let fence = "`".repeat(1 + text.split(|c| c != '`').map(str::len).max().unwrap_or(0));
    let gap = if fence.len() > 1 || text.is_empty() { " " } else { "" };
    format!("{fence}{gap}{text}{gap}{fence}")
}

fn names<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    code_span(&text::fold_names(names).join(", "))
}

impl Incident {
    /// It has lists and no tables, in which renderers disagree about a bar inside a code span.
    pub fn markdown(&self) -> String {
        let first = self.runs.iter().map(|run| run.header.started).min().unwrap_or_default();
        let last = self.runs.iter().map(|run| run.updated).max().unwrap_or_default();
        let (runs, nodes) = (count_of(self.runs.len(), "run"), count_of(self.nodes.len(), "node"));
        let mut blocks = vec![
            format!("# Incident {}", self.quoted(&self.reason)),
            format!("{runs} on {nodes}, from {} to {}.", time(first), time(last)),
        ];
        if self.unreadable > 0 {
            blocks.push(format!(
                "**{} in the journal could not be read, and may belong here.**",
                count_of(self.unreadable, "run")
            ));
        }
        blocks.extend(["## Nodes".into(), names(self.nodes.iter().map(String::as_str))]);
        for run in &self.runs {
            blocks.extend([format!("## Run {}", run.id), self.about(run)]);
            blocks.extend(["### Causes as it began".into(), self.causes_before(run)]);
            blocks.extend(["### Outcomes".into(), self.outcomes(run)]);
        }
        blocks.push("## What still fails".into());
        match &self.now {
            Ok(now) => blocks.extend([format!("As of {}:", time(now.as_of)), self.aftermath(now)]),
            Err(problem) => blocks.push(format!("Not known: {}", self.quoted(&problem.cause))),
        }
        blocks.join("\n\n") + "\n"
    }

    fn quoted(&self, text: &str) -> String {
        code_span(&text::fit(&self.masked(text), LONGEST_TEXT))
    }

    fn about(&self, run: &RunRecord) -> String {
        let header = &run.header;
        let recovered = (0..run.nodes.len()).filter(|&node| run.has_recovered(node)).count();
        let has_verdicts =
            run.nodes.iter().filter_map(|node| node.ending.as_ref()).any(|ending| ending.verdict.is_some());
        let lines = [
            ("Command", Some(self.quoted(&header.title))),
            ("By", Some(self.quoted(&header.user))),
            ("When", Some(format!("{} to {}", time(header.started), time(run.updated)))),
            ("Reason", run.reason().map(|reason| self.quoted(&reason))),
            ("Context", header.context.as_ref().map(|name| self.quoted(name))),
            ("Result", Some(format!("{}; {}", run.state(), run.tally()))),
            ("Halted", run.halted.as_ref().map(|why| self.quoted(why))),
            ("Recovered", has_verdicts.then(|| format!("{recovered} of {}", run.nodes.len()))),
            ("Journal head", run.head.as_ref().map(|head| code_span(head.as_str()))),
        ];
        lines
            .into_iter()
            .filter_map(|(name, value)| Some(format!("- {name}: {}", value?)))
            .collect::<Vec<_>>()
            .join("\n")
    }

    fn causes_before(&self, run: &RunRecord) -> String {
        let causes = match &run.header.causes {
            None => return "Not recorded.".into(),
            Some(CausesAtStart::Unknown(why)) => return format!("Not known: {}", self.quoted(why)),
            Some(CausesAtStart::Found(causes)) if causes.is_empty() => return "None on its nodes.".into(),
            Some(CausesAtStart::Found(causes)) => causes,
        };
        let lines = causes.iter().map(|cause| {
            let nodes = cause.nodes.iter().filter_map(|&node| run.header.targets.get(node));
            self.cause(&cause.text, cause.resource.as_deref(), nodes.map(|target| target.name.as_str()).collect())
        });
        lines.collect::<Vec<_>>().join("\n")
    }

    fn cause(&self, text: &str, resource: Option<&str>, nodes: Vec<&str>) -> String {
        let resource = resource.map(|resource| format!(" in {}", self.quoted(resource))).unwrap_or_default();
        format!("- {}{resource}, on {}: {}", self.quoted(text), count_of(nodes.len(), "node"), names(nodes))
    }

    fn outcomes(&self, run: &RunRecord) -> String {
        let endings: Vec<String> = run.nodes.iter().map(|node| results::describe(node.ending.as_deref())).collect();
        let mut nodes = Vec::from_iter(0..run.nodes.len());
        nodes.sort_by_key(|&node| (run.nodes[node].outcome(), &endings[node]));
        let mut lines = Vec::new();
        for alike in nodes.chunk_by(|&a, &b| endings[a] == endings[b]) {
            let ending = self.quoted(&endings[alike[0]]);
            lines.push(format!(
                "- {ending} on {}: {}",
                count_of(alike.len(), "node"),
                names(alike.iter().map(|&node| run.name(node)))
            ));
            for &node in alike {
                let hash = run.nodes[node].ending.as_ref().and_then(|ending| ending.report_hash.as_ref());
                lines.extend(
                    hash.map(|hash| format!("  - report {} of {}", code_span(hash), code_span(run.name(node)))),
                );
            }
        }
        lines.join("\n")
    }

    fn aftermath(&self, now: &Aftermath) -> String {
        let cause =
            |cause: &Cause| self.cause(&cause.text, cause.example().fault.resource.as_deref(), cause.names().collect());
        let mut lines: Vec<String> = now.causes.iter().map(cause).collect();
        if lines.is_empty() && now.unknown.len() < self.nodes.len() {
            lines.push("- No latest report of these nodes has an error.".into());
        }
        for (what, nodes) in
            [("Not reporting", &now.silent), ("No active node in PuppetDB, so not known", &now.unknown)]
        {
            lines.extend((!nodes.is_empty()).then(|| format!("- {what}: {}", names(nodes.iter().map(String::as_str)))));
        }
        lines.join("\n")
    }
}

#[cfg(test)]
mod tests {
    use super::code_span;

    #[test]
    fn no_text_gets_out_of_its_span() {
        assert_eq!(code_span("![x](http://a) @all"), "`![x](http://a) @all`");
        assert_eq!(code_span("a` <img> ``b"), "``` a` <img> ``b ```");
        assert!(!code_span("a\n# b\r").contains(['\n', '\r']));
    }
}
