//! The part of a Puppet error that says what went wrong, without Puppet's wrapping or a command's chatter.

use std::sync::LazyLock;

use regex::Regex;

/// Longer lines are cut here before they are compared.
const LONGEST_LINE: usize = 1_000;
/// How far into a command's output to look for its complaint.
const MOST_LINES: usize = 500;

pub(super) fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("a built-in pattern")
}

/// What Puppet puts in front of an error. The old value in it differs from node to node.
static WRAPPING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?sx) ^(?: Error:\s
        | change\ from\ .*?\ to\ .*?\ failed:\s
        | Could\ not\ set\ .*?\ on\ [a-z_]+:\s
        | Could\ not\ (?:evaluate|update):\s
        | Failed\ to\ call\ refresh:\s )+",
    )
});

static COMPILER_WRAPPING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?x) \ from\ remote\ server | Error\ 500\ on\ SERVER:\s | Server\ Error:\s | Evaluation\ Error:\s
        | Error\ while\ evaluating\ an?\ [A-Za-z\ ]{1,30},\s",
    )
});

/// A line of a command's output that complains.
static COMPLAINT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?ix) ^E:\s | \b(?:error|fatal|emerg|panic|cannot|can't|could\ not|unable\ to|denied|refused|not\ found
        |no\ such|no\ space\ left|no\ match|already\ in\ use|out\ of\ memory|exception)\b",
    )
});

static JOURNAL_STAMP: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[A-Z][a-z]{2} +\d+ \d\d:\d\d:\d\d \S+ "));
static OUTPUT_START: LazyLock<Regex> = LazyLock::new(|| pattern(r"' returned \d+: "));
static OWN_PLACE: LazyLock<Regex> = LazyLock::new(|| pattern(r" \(file: [^()]*, line: \d+\)$"));

/// An error that is only the echo of another.
static CONSEQUENCE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?x) ^(?: (?:Class\ d|D)ependency\ .*\ has\ failures
        | Skipping\ .*because\ of\ failed\ (?:class\ )?dependencies
        | Could\ not\ retrieve\ catalog;\ skipping\ run
        | Not\ using\ cache\ on\ failed\ catalog
        | Failed\ to\ apply\ catalog:\ Some\ pre-run\ checks\ failed
        | Wrapped\ exception: )",
    )
});

/// An error that reads the same whatever failed, so that only its resource tells one fault from another.
static ANONYMOUS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?x) ^(?: Command\ exceeded\ timeout | execution\ expired | (?:\[command\ redacted\]\ )?returned\ \d+
        | Permission\ denied$ | No\ such\ file\ or\ directory$ | failed$ | $ )",
    )
});

pub(super) fn clip(line: &str) -> &str {
    &line[..line.floor_char_boundary(LONGEST_LINE)]
}

/// The message's first line, and the first complaint in the output that follows it: two failures of `apt-get` start
/// alike and differ only there.
pub(super) fn of_log(message: &str) -> String {
    let message = WRAPPING.replace(message.trim(), "");
    let mut lines = message.lines().take(MOST_LINES).map(|line| clip(line.trim()));
    let first = COMPILER_WRAPPING.replace_all(lines.next().unwrap_or_default(), "");
    let (head, output) = OUTPUT_START.find(&first).map_or((&*first, ""), |found| first.split_at(found.end()));
    let mut output = std::iter::once(output).chain(lines).map(|line| JOURNAL_STAMP.replace(line, ""));
    match output.find(|line| COMPLAINT.is_match(line)) {
        Some(complaint) => format!("{}: {complaint}", head.trim_end_matches([':', ' ', '!', '.'])),
        None => first.to_string(),
    }
}

/// As [`of_log`]. An event's message may end in the place of its own resource, which the event gives anyway.
pub fn of_event(message: &str, resource: &str) -> String {
    let summary = of_log(&OWN_PLACE.replace(message.trim_end(), ""));
    match summary.as_str() {
        "" => format!("{resource} failed"),
        _ if ANONYMOUS.is_match(&summary) => format!("{resource}: {summary}"),
        _ => summary,
    }
}

pub(super) fn is_consequence(message: &str) -> bool {
    CONSEQUENCE.is_match(clip(message))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_commands_complaint_replaces_its_chatter() {
        let message = "change from 'purged' to 'present' failed: Execution of '/usr/bin/apt-get install jq' returned \
            100: Reading package lists...\nBuilding dependency tree...\nE: Unable to locate package jq";
        assert_eq!(
            of_event(message, "Package[jq]"),
            "Execution of '/usr/bin/apt-get install jq' returned 100: E: Unable to locate package jq"
        );
    }

    #[test]
    fn a_journal_line_loses_its_time_and_host() {
        let message = "Systemd start for nginx failed!\njournalctl log for nginx:\n\
            Mar 03 10:00:01 web1 systemd[1]: Starting nginx...\n\
            Mar 03 10:00:02 web1 nginx[77]: bind() failed (98: Address already in use)";
        assert_eq!(
            of_log(message),
            "Systemd start for nginx failed: nginx[77]: bind() failed (98: Address already in use)"
        );
    }

    #[test]
    fn the_compilers_wrapping_goes() {
        let message = "Could not retrieve catalog from remote server: Error 500 on SERVER: Server Error: Evaluation \
            Error: Error while evaluating a Function Call, Could not find class ::ntp";
        assert_eq!(of_log(message), "Could not retrieve catalog: Could not find class ::ntp");
    }

    #[test]
    fn an_anonymous_error_is_named_after_its_resource() {
        let message = "change from 'notrun' to ['0'] failed: Command exceeded timeout";
        assert_eq!(of_event(message, "Exec[migrate]"), "Exec[migrate]: Command exceeded timeout");
        assert_eq!(of_event("", "Exec[migrate]"), "Exec[migrate] failed");
    }
}
