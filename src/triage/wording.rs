//! Tells the parts of a message that are particular to a node from those that name the fault.

use std::ops::Range;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::error_summary::pattern;

/// Each doubtful word doubles the readings of a message.
const MOST_DOUBTFUL_WORDS: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub(super) enum Placeholder {
    Node,
    Role,
    Address,
    Time,
    Tmp,
    /// A number or an id: one slot, because a hash may happen to be all digits.
    N,
}

/// Earlier alternatives win. `code` is text whose number names the fault, and so stays.
static PARTICULARS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?x-u)
          (?<code> \b(?i:returned|exit|exited\ with|code|status|errno|error|http|signal|line|column|version|release|rc)
                   [\ :=(]{1,3} \d+(?:\.\d+)* \b (?:\ instead\ of\ one\ of\ \[[\d,\ ]*\])?
                 | \b(?i:port)\ \d{1,4}\b )
        | (?<tmp> (?:/var)?/tmp/ [\w./+-]+ )
        | (?<time> (?:\b[A-Z][a-z]{2},?\ )?? (?:\b\d{4}[-/]\d\d[-/]\d\d[T\ ] | \b[A-Z][a-z]{2}\ +\d{1,2}\ | \b)
                   \d\d:\d\d:\d\d (?:[.,]\d+)? (?:Z|\ ?[+-]\d\d:?\d\d|\ UTC)? (?u:[^:\w]|$) )
        | (?<address> \b(?:\d{1,3}\.){3}\d{1,3}\b
                    | \b(?:[[:xdigit:]]{1,4}:){5,7}[[:xdigit:]]{1,4}\b
                    | \b(?:[[:xdigit:]]{4}:)(?:[[:xdigit:]]{1,4}:)*(?::[[:xdigit:]]{1,4})+\b )
        | (?<id> \b[[:xdigit:]]{8}(?:-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}\b
               | 20\d{6}-\d+-[a-z0-9]+
               | \b0x[[:xdigit:]]{6,}\b
               | \b[0-9a-f]{7,}\b )
        | (?<n> \d+(?:[.,]\d+)* )"#,
    )
});

static UNIT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^ ?(?:%|(?:m?s|secs?|seconds?|min|minutes?|hours?|days?|[kKMGT]i?B?|B|bytes)(?-u:\b))"));

#[derive(Clone, Debug)]
struct Particular {
    at: Range<usize>,
    slot: Placeholder,
    /// A role such as `cache` may be in the message by chance, as in "apt cache".
    doubtful: bool,
}

/// A message with its particulars marked.
#[derive(Clone, Debug)]
pub(super) struct MessagePattern {
    text: String,
    particulars: Vec<Particular>,
}

/// One way to read a wording. Messages with equal shapes are one fault.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Fingerprint {
    /// One more than there are slots.
    texts: Vec<String>,
    slots: Vec<Placeholder>,
}

pub(super) struct ParsedMessage<'a> {
    pub shape: Fingerprint,
    pub values: Vec<&'a str>,
}

impl MessagePattern {
    pub fn new(text: String, certname: &str, role: Option<&str>) -> Self {
        let host = certname.split('.').next().unwrap_or(certname);
        let is_plain_word = |name: &str| name.chars().all(char::is_alphabetic);
        let mut found: Vec<Particular> = words(&text, certname, Placeholder::Node, is_plain_word(certname))
            .chain(words(&text, host, Placeholder::Node, is_plain_word(host)))
            .chain(words(&text, role.unwrap_or_default(), Placeholder::Role, true))
            .chain(PARTICULARS.captures_iter(&text).filter_map(|found| particular(&text, &found)))
            .collect();
        found.sort_by_key(|particular| (particular.at.start, std::cmp::Reverse(particular.at.end)));
        let mut end = 0;
        let mut doubts = 0;
        found.retain(|particular| {
            let fits = particular.at.start >= end && (!particular.doubtful || doubts < MOST_DOUBTFUL_WORDS);
            if fits {
                end = particular.at.end;
                doubts += usize::from(particular.doubtful);
            }
            fits
        });
        Self { text, particulars: found }
    }

    /// Every choice of which doubtful words are particulars, the most literal first.
    pub fn readings(&self) -> Vec<ParsedMessage<'_>> {
        let doubts = self.particulars.iter().filter(|particular| particular.doubtful).count();
        let mut choices: Vec<u32> = (0..1 << doubts).collect();
        choices.sort_by_key(|choice| choice.count_ones());
        choices.into_iter().map(|choice| self.reading(choice)).collect()
    }

    /// With no doubtful word taken for a particular.
    pub fn plain_shape(&self) -> Fingerprint {
        self.reading(0).shape
    }

    pub fn can_read_as(&self, shape: &Fingerprint) -> bool {
        self.readings().iter().any(|reading| reading.shape == *shape)
    }

    fn reading(&self, mut choice: u32) -> ParsedMessage<'_> {
        let mut reading =
            ParsedMessage { shape: Fingerprint { texts: Vec::new(), slots: Vec::new() }, values: Vec::new() };
        let mut end = 0;
        for particular in &self.particulars {
            let is_taken = !particular.doubtful || choice & 1 == 1;
            choice >>= u32::from(particular.doubtful);
            if is_taken {
                reading.shape.texts.push(self.text[end..particular.at.start].into());
                reading.shape.slots.push(particular.slot);
                reading.values.push(&self.text[particular.at.clone()]);
                end = particular.at.end;
            }
        }
        reading.shape.texts.push(self.text[end..].into());
        reading
    }
}

impl Fingerprint {
    /// The text, with a placeholder only where the nodes' values differ: an address that they all fail to reach is
    /// worth reading.
    pub(super) fn describe(&self, values: &[Vec<&str>]) -> String {
        let mut text = self.texts[0].clone();
        for (index, (slot, after)) in self.slots.iter().zip(&self.texts[1..]).enumerate() {
            let first = values[0][index];
            if *slot != Placeholder::Node && values.iter().all(|values| values[index] == first) {
                text.push_str(first);
            } else if *slot == Placeholder::N && values.iter().any(|values| values[index].contains(char::is_alphabetic))
            {
                text.push_str("<id>");
            } else {
                text.push_str(&format!("<{slot}>"));
            }
            text.push_str(after);
        }
        text
    }
}

/// Where `word` stands alone in `text`, in any letter case.
fn words(text: &str, word: &str, slot: Placeholder, doubtful: bool) -> impl Iterator<Item = Particular> + use<> {
    let lower = text.to_ascii_lowercase();
    let word = word.to_ascii_lowercase();
    let stands_alone = |at: &Range<usize>| {
        !at.is_empty()
            && !text[..at.start].ends_with(char::is_alphanumeric)
            && !text[at.end..].starts_with(char::is_alphanumeric)
    };
    let places = lower.match_indices(&word).map(|(start, _)| start..start + word.len()).filter(stands_alone);
    places.map(|at| Particular { at, slot, doubtful }).collect::<Vec<_>>().into_iter()
}

fn particular(text: &str, found: &Captures) -> Option<Particular> {
    let whole = found.get(0)?;
    let is = |name| found.name(name).is_some();
    // Words such as `face::cafe` and `effaced` are hexadecimal too.
    let has_digit = whole.as_str().contains(|c: char| c.is_ascii_digit());
    let (slot, length) = if is("tmp") {
        (Placeholder::Tmp, random_prefix(whole.as_str())?)
    } else if is("time") {
        (Placeholder::Time, whole.as_str().trim_end_matches(|c: char| !c.is_ascii_alphanumeric()).len())
    } else if is("address") && has_digit {
        (Placeholder::Address, whole.len())
    } else if (is("id") && has_digit)
        || (is("n") && is_quantity(&text[..whole.start()], whole.as_str(), &text[whole.end()..]))
    {
        (Placeholder::N, whole.len())
    } else {
        return None;
    };
    Some(Particular { at: whole.start()..whole.start() + length, slot, doubtful: false })
}

/// The length of a temporary path up to its last made-up component. `/tmp/setup.sh` has none.
fn random_prefix(path: &str) -> Option<usize> {
    let is_made_up = |name: &str| {
        name.len() > 5 && (name.starts_with("tmp") || name.contains(|c: char| c.is_ascii_digit() || c.is_uppercase()))
    };
    let ends = path.split('/').scan(0, |start, name| {
        let end = *start + name.len();
        *start = end + 1;
        Some((end, name))
    });
    ends.filter(|(_, name)| is_made_up(name)).map(|(end, _)| end).last()
}

/// Whether a number counts or measures something, rather than being a version, a mode, a port or part of a name.
fn is_quantity(before: &str, number: &str, after: &str) -> bool {
    let dots = number.matches('.').count();
    if before.ends_with(char::is_alphabetic) || dots > 1 {
        return false;
    }
    if UNIT.is_match(after) || (dots == 0 && number.len() >= 5) {
        return true;
    }
    let is_mode = number.len() == 4 && number.starts_with('0');
    let is_in_name =
        before.ends_with(['-', '_', '/', ':', '.', '@', '~', '+']) || after.starts_with(char::is_alphabetic);
    dots == 0 && !is_mode && !is_in_name
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shape(text: &str) -> Fingerprint {
        MessagePattern::new(text.into(), "web-01.example.com", None).reading(0).shape
    }

    #[test]
    fn particulars_do_not_split_a_fault() {
        for (a, b) in [
            ("no route to 10.0.0.1:443", "no route to 192.168.10.20:443"),
            ("bind to fe80::1c2:3 failed", "bind to 2001:db8::7 failed"),
            ("link 0a:1b:2c:3d:4e:5f is down", "link 00:11:22:33:44:55 is down"),
            ("held by process 77 (apt)", "held by process 1234567 (apt)"),
            ("gave up after 3.10 seconds, 95% done", "gave up after 12 seconds, 5% done"),
            ("write /etc/a.conf20260301-811-1x9k2z failed", "write /etc/a.conf20260302-9-qq7 failed"),
            ("cannot run /tmp/tmp.AbCdEf/setup.sh", "cannot run /var/tmp/tmpxyzxyz/setup.sh"),
            ("job 6f1c2a9e-1111-4222-8333-0123456789ab lost", "job 00000000-aaaa-4bbb-8ccc-ba9876543210 lost"),
            ("volume vol-0a1b2c3d4e is busy", "volume vol-9f8e7d6c5b is busy"),
            ("expired at 2026-03-01T10:00:00.123456789+05:30.", "expired at 2026-04-11 09:08:07 UTC."),
            ("from 10.0.0.1:51234: reset", "from 10.0.0.2:40001: reset"),
            ("WEB-01 is unknown", "web-01.example.com is unknown"),
        ] {
            assert_eq!(shape(a), shape(b));
        }
    }

    #[test]
    fn what_names_a_fault_is_kept() {
        for (a, b) in [
            ("'/bin/x' returned 1 instead of one of [0]", "'/bin/x' returned 127 instead of one of [0]"),
            ("Main process exited, status=1/FAILURE", "Main process exited, status=203/FAILURE"),
            ("Error 404 on SERVER", "Error 503 on SERVER"),
            ("Unable to locate package python2", "Unable to locate package python3"),
            ("Unable to locate package postgresql-14", "Unable to locate package postgresql-15"),
            ("Version '1.2.3' for 'x' was not found", "Version '1.2.4' for 'x' was not found"),
            ("needs ruby 2.7", "needs ruby 3.1"),
            ("Could not find class profile::db", "Could not find class profile::dead"),
            ("Could not find class face::cafe", "Could not find class face::feed"),
            ("refused by 10.0.0.1:443", "refused by 10.0.0.1:5432"),
            ("refused by db port 6379", "refused by db port 5432"),
            ("cannot run /tmp/setup.sh", "cannot run /tmp/other.sh"),
            ("cannot run /tmp/tmp.AbCdEf/a.sh", "cannot run /tmp/tmp.AbCdEf/b.sh"),
            ("Syntax error (file: a.pp, line: 3)", "Syntax error (file: a.pp, line: 30)"),
            ("/dev/sda1 is full", "/dev/sda2 is full"),
        ] {
            assert_ne!(shape(a), shape(b));
        }
    }

    #[test]
    fn no_text_makes_it_panic_or_lose_a_character() {
        let pieces =
            ["web-01", "web", "山", "/tmp/", "10.0.", "0", ":", " ", "12:00:00", "é", "returned ", "-", "İ", "\n"];
        let mut random = fastrand::Rng::with_seed(4);
        for _ in 0..3_000 {
            let text: String = (0..random.usize(..14)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            super::super::error_summary::of_event(&text, "File[x]");
            for reading in MessagePattern::new(text.clone(), "web-01.example.com", Some("web")).readings() {
                let values = reading.values.iter().chain(&[""]);
                let whole: String = reading.shape.texts.iter().zip(values).map(|(a, b)| format!("{a}{b}")).collect();
                assert_eq!(whole, text);
            }
        }
    }
}
