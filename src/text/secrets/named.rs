//! Values behind a secret name: `NAME=VALUE`, `name: value`, `--name value`, `name value` and `<name>value<`.
//! In XML and YAML, the name may also be the `name` beside a `value`.

use std::ops::Range;

use regex::RegexSet;

/// The last word of a name that says something about a secret and does not hold it, as in `password_file`.
const DESCRIPTIONS: [&str; 27] = [
    "age",
    "algorithm",
    "auth",
    "authentication",
    "cmd",
    "command",
    "days",
    "dir",
    "enabled",
    "encryption",
    "endpoint",
    "expiration",
    "expiry",
    "fd",
    "file",
    "format",
    "helper",
    "length",
    "lifetime",
    "method",
    "path",
    "policy",
    "prompt",
    "stdin",
    "timeout",
    "ttl",
    "type",
];
const QUOTES: [char; 2] = ['"', '\''];

pub(super) fn find(text: &str, names: &RegexSet) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let mut start = 0;
    let mut is_below_secret_name = false;
    for text in text.split('\n') {
        let line = Line { text: text.trim_end(), names };
        // A diff has two values below one name.
        let below = is_below_secret_name.then(|| line.entry("value:")).flatten();
        is_below_secret_name =
            below.is_some() || line.is_secret_name(line.entry("name:").or_else(|| line.entry("key:")));
        let values = line.assigned_values().chain(line.flag_values()).chain(line.directive_value());
        let values = values.chain(line.attribute_values()).chain(below);
        found.extend(values.map(|value| start + value.start..start + value.end));
        start += text.len() + 1;
    }
    found
}

/// Whether the word after this one is a secret, as after `--password`.
pub fn is_secret_flag(word: &str, names: &RegexSet) -> bool {
    let Some(name) = word.strip_prefix('-').map(|name| name.trim_start_matches('-')) else { return false };
    let is_switch = ["no-", "ask-", "skip-", "show-"].iter().any(|start| name.starts_with(start));
    !is_switch && name.chars().all(is_in_name) && holds_secret(name, names)
}

/// Whether the value of this name is a secret, and does not merely describe one.
pub fn holds_secret(name: &str, names: &RegexSet) -> bool {
    let describes = |word: &&str| name.to_ascii_lowercase().ends_with(word) && !is_part_of_a_word(name, word.len());
    names.is_match(name) && !DESCRIPTIONS.iter().any(describes)
}

/// Whether a name's last bytes are only the end of a longer word, as `age` is in `secret_message`.
fn is_part_of_a_word(name: &str, length: usize) -> bool {
    let (before, ending) = name.split_at(name.len() - length);
    before.ends_with(char::is_alphabetic) && !ending.starts_with(char::is_uppercase)
}

fn is_in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | '.')
}

/// A line without what an indent, a diff, a comment or a list puts first.
fn without_margin(line: &str) -> &str {
    line.trim_start_matches([' ', '\t', '+', '-', '#', ';'])
}

struct Line<'a> {
    text: &'a str,
    names: &'a RegexSet,
}

impl Line<'_> {
    fn assigned_values(&self) -> impl Iterator<Item = Range<usize>> {
        // Separators inside a value are passed over, which also keeps a line full of them quick.
        let mut done = 0;
        memchr::memchr3_iter(b'=', b':', b'>', self.text.as_bytes()).filter_map(move |separator| {
            let value = (separator >= done).then(|| self.value_at_separator(separator))??;
            done = value.end;
            Some(value)
        })
    }

    fn value_at_separator(&self, at: usize) -> Option<Range<usize>> {
        let (before, rest) = self.text.split_at(at);
        // `name:value` is a time, an address or a class far more often than a setting.
        if rest.starts_with(':') && !rest[1..].starts_with([' ', '\t', '=']) && !before.ends_with(QUOTES) {
            return None;
        }
        let closed = before.trim_end();
        let with_name = closed.trim_end_matches(['"', '\'', ']']);
        let (lead, name) = with_name.split_at(with_name.trim_end_matches(is_in_name).len());
        if name.len() < 2 || !holds_secret(name, self.names) {
            return None;
        }
        let is_quoted = lead.ends_with(QUOTES) && with_name.len() < closed.len();
        let starts_line = without_margin(lead).is_empty() && !name.starts_with("--");
        let width = if rest.starts_with("=>") || rest.starts_with(":=") { 2 } else { 1 };
        let after = at + width;
        let spaced = self.text.len() - self.text[after..].trim_start().len();
        match &rest[..width] {
            ">" if lead.ends_with('<') => Some(after..after + self.text[after..].find('<')?),
            ">" => None,
            "=" if rest.starts_with("==") => None,
            // The shell's own, and nsswitch's.
            "=" if name == "PWD" && rest.starts_with("=/") => None,
            ":" if name == "passwd" => None,
            // In the middle of a line it is prose, as in "invalid token: unexpected end".
            ":" if !starts_line && !is_quoted => None,
            // A variable before a command has one word. A setting in a file has the rest of the line.
            "=" if spaced == after && !name.contains(char::is_lowercase) => self.word(after, lead),
            _ if starts_line => self.quoted(spaced).or_else(|| self.rest(spaced)),
            "=" if closed.len() == before.len() => self.word(after, lead),
            _ => self.word(spaced, lead),
        }
    }

    fn flag_values(&self) -> impl Iterator<Item = Range<usize>> {
        let flags = self.text.match_indices(" -").map(|(space, _)| space + 1);
        flags.chain(self.text.starts_with("--").then_some(0)).filter_map(|start| {
            let (flag, rest) = self.text[start..].split_once(' ')?;
            let value = rest.trim_start();
            let is_given = !value.starts_with(['-', '|', '&', '<', '>', '\\']) && is_secret_flag(flag, self.names);
            is_given.then(|| self.word(self.text.len() - value.len(), ""))?
        })
    }

    /// A line of two words, such as `requirepass hunter2`. One with more is prose, or a rule for PAM.
    fn directive_value(&self) -> Option<Range<usize>> {
        let (name, rest) = without_margin(self.text).split_once([' ', '\t'])?;
        let rest = rest.trim_start();
        // snmpd's communities are followed by who may use them.
        let is_one_word = !rest.contains([' ', '\t']) || rest.starts_with(QUOTES) || name.contains("community");
        let is_prose = name.starts_with(char::is_uppercase) && !name[1..].contains(char::is_uppercase);
        let is_directive = is_one_word && !is_prose && !rest.starts_with(['=', ':']) && name.chars().all(is_in_name);
        (is_directive && holds_secret(name, self.names)).then(|| self.word(self.text.len() - rest.len(), ""))?
    }

    /// As in `<property name="password" value="hunter2"/>`.
    fn attribute_values(&self) -> impl Iterator<Item = Range<usize>> {
        self.text.match_indices('<').filter_map(|(bracket, _)| {
            let start = bracket + 1;
            let tag = self.text[start..].split('<').next()?;
            let attribute = |lead: &str| self.quoted(start + tag.find(lead)? + lead.len());
            attribute(" value=").filter(|_| self.is_secret_name(attribute(" name=").or_else(|| attribute(" key="))))
        })
    }

    /// The value of a line of YAML that starts with this key.
    fn entry(&self, key: &str) -> Option<Range<usize>> {
        let start = self.text.len() - without_margin(self.text).strip_prefix(key)?.trim_start().len();
        self.quoted(start).or_else(|| self.rest(start))
    }

    fn is_secret_name(&self, name: Option<Range<usize>>) -> bool {
        name.is_some_and(|name| holds_secret(&self.text[name], self.names))
    }

    /// What is between the quotes that open at `start`.
    fn quoted(&self, start: usize) -> Option<Range<usize>> {
        let quote = self.text[start..].chars().next().filter(|c| QUOTES.contains(c))?;
        let inside = &self.text[start + 1..];
        let is_closing = |&(at, _): &(usize, &str)| !inside[..at].ends_with('\\');
        let length = inside.match_indices(quote).find(is_closing).map_or(inside.len(), |(at, _)| at);
        Some(start + 1..start + 1 + length)
    }

    /// `lead` is what stands before the name, and tells a URL's query or a connection string from a command.
    fn word(&self, start: usize, lead: &str) -> Option<Range<usize>> {
        self.quoted(start).or_else(|| {
            let list_separator =
                lead.chars().last().map(|c| if c == '?' { '&' } else { c }).filter(|c| "&;".contains(*c));
            let ends = |c: char| c.is_whitespace() || QUOTES.contains(&c) || Some(c) == list_separator;
            let word = self.text[start..].split(ends).next()?.trim_end_matches([',', ';']);
            (!matches!(word, "{" | "[")).then(|| start..start + word.len())
        })
    }

    /// Not if the line only opens a block.
    fn rest(&self, start: usize) -> Option<Range<usize>> {
        (!matches!(&self.text[start..], "{" | "[" | "|" | "|-" | ">" | ">-")).then_some(start..self.text.len())
    }
}
