//! Which column of a table holds its hosts, and whether each of that column's cells is one host.

use std::net::IpAddr;

use indexmap::IndexSet;
use strum::VariantArray;

use crate::pql::Entity;
use crate::pql::schema::FieldType;
use crate::problem::{Problem, Result};
use crate::text::{self, Folded};

pub const NAME_THE_COLUMN: &str = "Give a header that calls the hosts' column `hostname`, or list one target a line.";

/// Each row is given a cell for each column, so this bounds the memory that a small file can take.
pub const MOST_COLUMNS: usize = 200;

/// Usual beside a host column, apart from the fields of PQL.
const OTHER_COLUMNS: [&str; 28] = [
    "role",
    "roles",
    "env",
    "stage",
    "group",
    "groups",
    "os",
    "owner",
    "team",
    "site",
    "location",
    "datacenter",
    "notes",
    "comment",
    "description",
    "port",
    "user",
    "id",
    "state",
    "started",
    "job",
    "reason",
    "outcome",
    "cause",
    "class",
    "count",
    "fact",
    "resources",
];

/// What people write in a host column for something other than a host.
const NO_HOST: [&str; 9] = ["all", "total", "totals", "subtotal", "sum", "none", "null", "unknown", "tbd"];

/// What a column's heading says that it holds. Of those that hold a host, the earlier is preferred.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Heading {
    Certname,
    HostName,
    /// `node` or `name`, say. It may be the hypervisor, or the name of something else.
    PerhapsHost,
    Address,
    /// `hosts` or `nodes`: a host in a table of one column, and otherwise a count or a list of them.
    Hosts,
    Other,
    Unknown,
}

impl Heading {
    pub fn of(heading: &str) -> Self {
        let heading = heading.to_lowercase();
        if let Some((root, path)) = heading.split_once('.') {
            return match (root, path.rsplit('.').next()) {
                ("facts" | "trusted", Some("fqdn" | "hostname" | "certname" | "clientcert")) => Self::HostName,
                ("facts", Some("ip" | "ipaddress")) => Self::Address,
                ("facts" | "trusted" | "parameters", _) => Self::Other,
                _ => Self::Unknown,
            };
        }
        match heading.replace([' ', '\u{a0}', '_'], "").as_str() {
            "certname" => Self::Certname,
            "hostname" | "hostnames" | "certnames" | "fqdn" | "fqdns" | "clientcert" | "dnsname" | "dnshostname"
            | "nodename" | "servername" | "computername" | "machinename" => Self::HostName,
            "host" | "node" | "server" | "machine" | "computer" | "target" | "name" | "uri" => Self::PerhapsHost,
            "ip" | "ipv4" | "ipv6" | "ipaddress" | "address" => Self::Address,
            "hosts" | "nodes" | "servers" | "machines" | "targets" | "names" => Self::Hosts,
            word if OTHER_COLUMNS.contains(&word) || is_field_of_pql(&heading) => Self::Other,
            _ => Self::Unknown,
        }
    }

    /// No host or group would be called so.
    pub fn is_unmistakable(self) -> bool {
        self <= Self::HostName
    }

    pub fn is_about_hosts(self) -> bool {
        self < Self::Other
    }
}

/// Only the fields whose values could pass for host names. Others, such as `logs`, are likelier to be hosts.
fn is_field_of_pql(name: &str) -> bool {
    let mut fields = Entity::VARIANTS.iter().filter_map(|entity| entity.field(name));
    name != "file" && fields.any(|field| !matches!(field.kind, FieldType::Children | FieldType::Tree))
}

/// Whether a word has the digits or dots that most hosts have, and most headings, roles and environments lack.
pub fn looks_like_host(word: &str) -> bool {
    let is_marked = word.contains(|c: char| c.is_ascii_digit() || c == '.') || is_address(word);
    is_marked && is_one_target(word) && Heading::of(word) == Heading::Unknown
}

pub fn is_address(word: &str) -> bool {
    word.parse::<IpAddr>().is_ok()
}

pub fn is_number(word: &str) -> bool {
    word.bytes().all(|byte| byte.is_ascii_digit())
}

/// A host, a URI or a folded name, but no glob.
fn is_one_target(word: &str) -> bool {
    let is_plain = |word: &str| word.chars().all(|c| c.is_ascii_alphanumeric() || "._-:@%+".contains(c));
    let rest = word.split_once("://").map_or(word, |(_, rest)| rest);
    let is_bracketed_address = rest.contains("::") && is_plain(&rest.replace(['[', ']'], ""));
    let is_folded = Folded::parse(word).is_some() && !word.contains(char::is_whitespace);
    !is_number(word) && !word.starts_with('-') && (is_plain(rest) || is_bracketed_address || is_folded)
}

/// One row of a table, with a cell for each heading.
pub struct Row {
    /// `line 3`, or `row 3`.
    pub place: String,
    pub cells: Vec<String>,
    /// Whether its cells are known to stand under the right headings.
    pub fit: Fit,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fit {
    Sure,
    /// It had this many cells, which is not as many as the header has.
    Ragged(usize),
}

/// The hosts of a table, each once.
pub fn hosts(headings: &[String], rows: &[Row]) -> Result<Vec<String>> {
    let column = choose(headings, rows)?;
    let mut hosts = IndexSet::new();
    for row in rows {
        check_cell(row, column, headings).map_err(|problem| problem.within(&row.place))?;
        hosts.insert(row.cells[column].clone());
    }
    Ok(hosts.into_iter().collect())
}

fn choose(headings: &[String], rows: &[Row]) -> Result<usize> {
    let is_headed =
        |words: &[&str]| headings.iter().take(words.len()).map(|it| it.to_lowercase()).eq(words.iter().copied());
    // In `pupdeck inventory show`, it is the name that brings a target's settings.
    if is_headed(&["name", "host", "port"]) {
        return Ok(0);
    }
    let candidates: Vec<usize> = (0..headings.len()).filter(|&column| may_hold_hosts(column, headings, rows)).collect();
    let Some(best) = candidates.iter().map(|&column| Heading::of(&headings[column])).min() else {
        let listed = text::fit(&headings.join(", "), 200);
        let cause = format!("this is a table, and no column of it is sure to hold one host a row: {listed}");
        return Err(Problem::usage(cause).next(NAME_THE_COLUMN));
    };
    let mut rivals = candidates.into_iter().filter(|&column| Heading::of(&headings[column]) == best);
    let first = rivals.next().unwrap_or_default();
    rivals.try_fold(first, |chosen, rival| fuller_of(chosen, rival, headings, rows))
}

fn may_hold_hosts(column: usize, headings: &[String], rows: &[Row]) -> bool {
    let heading = &headings[column];
    let has_hosts = || rows.is_empty() || rows.iter().any(|row| looks_like_host(&row.cells[column]));
    let known_headings = headings.iter().filter(|it| Heading::of(it) != Heading::Unknown).count();
    match Heading::of(heading) {
        Heading::Certname | Heading::HostName => true,
        // PuppetDB's environments and facts have a `name` too, and a few of those have a digit.
        Heading::PerhapsHost if heading.eq_ignore_ascii_case("name") => {
            rows.iter().all(|row| looks_like_host(&row.cells[column]))
        }
        Heading::PerhapsHost => headings.len() == 1 || known_headings > 1 || has_hosts(),
        Heading::Address => has_hosts(),
        Heading::Hosts => headings.len() == 1,
        Heading::Other | Heading::Unknown => false,
    }
}

/// Of two columns that name the same hosts, the one that has their domains.
fn fuller_of(a: usize, b: usize, headings: &[String], rows: &[Row]) -> Result<usize> {
    let extends = |long: usize, short: usize| {
        rows.iter().all(|row| {
            let long = row.cells[long].to_lowercase();
            let short = row.cells[short].to_lowercase();
            long == short || short.is_empty() || long.starts_with(&format!("{short}."))
        })
    };
    if extends(a, b) {
        return Ok(a);
    }
    if extends(b, a) {
        return Ok(b);
    }
    let cause = format!("the columns `{}` and `{}` name different hosts", headings[a], headings[b]);
    Err(Problem::usage(cause).next("Call the one that you mean `certname`, or take the other out."))
}

fn check_cell(row: &Row, column: usize, headings: &[String]) -> Result<()> {
    let cell = &row.cells[column];
    let heading = &headings[column];
    // A cell that is missing further on moves no first cell, but a missing first cell moves another into its place.
    if let Fit::Ragged(cells) = row.fit
        && !(column == 0 && looks_like_host(cell))
    {
        let cause = format!("it has {}, and the header has {}", text::count_of(cells, "cell"), headings.len());
        return Err(Problem::usage(cause).next("Give the row a cell for each column, or take it out."));
    }
    if cell.is_empty() {
        return Err(
            Problem::usage(format!("there is nothing under `{heading}`")).next("Fill it in, or take the row out.")
        );
    }
    // What comes before an `@` may be a password.
    let shown = text::fit(cell.rsplit('@').next().unwrap_or_default(), 80);
    if cell.contains('…') || cell.contains("..") {
        return Err(Problem::usage(format!("`{shown}` has been cut short")).next("Save the table as CSV or JSON."));
    }
    if !is_one_target(cell) || NO_HOST.contains(&cell.to_lowercase().as_str()) {
        let cause = format!("`{shown}`, under `{heading}`, is not one host");
        return Err(Problem::usage(cause).next("Correct it, or take the row out."));
    }
    Ok(())
}
