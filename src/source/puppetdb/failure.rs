//! How a request can fail, and what to do about each way.

use std::error::Error;
use std::time::Duration;

use reqwest::StatusCode;
use url::Url;

use super::{rows, shown_url, tls};
use crate::pql::Query;
use crate::problem::{Problem, UserOption};
use crate::text;

const LONGEST_QUOTE: usize = 2000;
const CHECK_ADDRESS: &str = "Check the address: PuppetDB usually has plain HTTP on port 8080 and HTTPS on 8081.";

#[derive(Debug)]
pub(super) enum RequestFailure {
    Network(reqwest::Error),
    Status(StatusCode, String),
    /// A success with some other body.
    NotPuppetDb(String),
    /// With the server's last words, if it had any.
    Cut(Option<String>),
    RowTooLong,
    /// The way to the server could not be opened.
    NoPassage(Problem),
    /// Whoever takes the rows has had enough.
    Reader(Problem),
}

impl From<reqwest::Error> for RequestFailure {
    fn from(error: reqwest::Error) -> Self {
        Self::Network(error)
    }
}

impl RequestFailure {
    pub fn while_reading(error: reqwest::Error) -> Self {
        if error.is_timeout() { Self::Network(error) } else { Self::Cut(None) }
    }

    /// For the log. It leaves out what the server said, which may quote a secret from the query.
    pub fn summary(&self, stall_timeout: Duration) -> String {
        match self {
            Self::Network(error) => network_problem(error, stall_timeout).cause,
            Self::Status(status, _) => format!("HTTP {status}"),
            Self::NotPuppetDb(_) => "the answer is not PuppetDB's JSON".into(),
            Self::Cut(_) => "the answer was cut short".into(),
            Self::RowTooLong => "a row is too long".into(),
            Self::NoPassage(problem) => problem.cause.clone(),
            Self::Reader(_) => "the answer was not read to its end".into(),
        }
    }

    pub fn into_problem(self, stall_timeout: Duration) -> Problem {
        match self {
            Self::Network(error) => network_problem(&error, stall_timeout),
            Self::Status(status, body) => status_problem(status, &body),
            Self::NotPuppetDb(body) => {
                Problem::failed(format!("the answer is not PuppetDB's JSON{}", excerpt(&body))).next(CHECK_ADDRESS)
            }
            Self::Cut(words) => {
                Problem::failed(format!("the answer was cut short{}", excerpt(&words.unwrap_or_default())))
                    .next("Try again. If it happens every time, PuppetDB's log says why the query fails.")
            }
            Self::RowTooLong => {
                Problem::failed(format!("a row is over the limit of {}", text::bytes(rows::LONGEST_ROW as u64)))
                    .next("Project fewer fields.")
            }
            Self::NoPassage(problem) | Self::Reader(problem) => problem,
        }
    }
}

/// One line for each server that was tried, and the first one's cure.
pub(super) fn explain(failures: Vec<(&Url, RequestFailure)>, stall_timeout: Duration) -> Problem {
    let problems = failures
        .into_iter()
        .map(|(url, failure)| failure.into_problem(stall_timeout).within(format!("PuppetDB at {}", shown_url(url))));
    let join = |first: Problem, next: Problem| Problem { cause: format!("{}\n{}", first.cause, next.cause), ..first };
    problems.reduce(join).unwrap_or_else(|| Problem::usage("no PuppetDB server is set"))
}

pub(super) fn refused_query(query: &Query, message: &str) -> Problem {
    // The server turns `match()` into the paths that it knows, and with none it trips over its own empty result.
    if message.contains("found for class: nil") && query.to_string().contains("match(") {
        return Problem::usage("PuppetDB knows no fact whose path fits the `match()` in this query").next(
            "A pattern must cover a whole key, without ^ or $. `pupdeck facts` lists the facts that nodes have.",
        );
    }
    Problem::usage(format!("PuppetDB refused the query{}", excerpt(message))).next("Correct the query and try again.")
}

pub(super) fn is_html(body: &str) -> bool {
    body.trim_start().starts_with('<')
}

fn network_problem(error: &reqwest::Error, stall_timeout: Duration) -> Problem {
    let mut root: &(dyn Error + 'static) = error;
    // An I/O error hides what it wraps from `source`.
    while let Some(inner) = root.downcast_ref::<std::io::Error>().map_or(root.source(), |io| Some(io.get_ref()?)) {
        root = inner;
    }
    if let Some(error) = root.downcast_ref::<rustls::Error>() {
        tls::explain(error)
    } else if error.is_connect() {
        let why = if error.is_timeout() { "timed out".into() } else { root.to_string() };
        let mut step =
            "Check the address, and that PuppetDB is running. `pupdeck doctor` shows where the address came from."
                .to_owned();
        if error.url().is_some_and(|url| url.port() == Some(8080) && !super::client::is_loopback(url)) {
            step += &format!(
                "\nPort 8080 usually answers only on its own machine: reach it with {} HOST.",
                UserOption::Via
            );
        }
        Problem::failed(format!("cannot connect: {why}")).next(step)
    } else if error.is_timeout() {
        Problem::failed(format!("nothing came for {}", text::duration(stall_timeout.as_secs())))
            .next("Narrow the query, or raise stall_timeout under [puppetdb] in the settings.")
    } else {
        Problem::failed(format!("the connection ended before an answer: {root}")).next(format!(
            "Try again. If it lasts, check http or https in the address, and give {} and {} for port 8081.",
            UserOption::Cert,
            UserOption::Key
        ))
    }
}

fn try_later() -> String {
    format!("Try again in a moment. Meanwhile, {} FILE reads a saved copy.", UserOption::Snapshot)
}

fn status_problem(status: StatusCode, body: &str) -> Problem {
    let step = match status.as_u16() {
        401 | 403 => format!(
            "Give a token ({} FILE) or a client certificate ({}, {}) that the server allows.",
            UserOption::Token,
            UserOption::Cert,
            UserOption::Key
        ),
        500 => {
            "PuppetDB also answers so to some mistakes in a query. Simplify the query, or read PuppetDB's log.".into()
        }
        429 | 502..=504 => try_later(),
        _ => CHECK_ADDRESS.into(),
    };
    let said = Some(excerpt(body)).filter(|said| !said.ends_with(&status.to_string()));
    Problem::failed(format!("HTTP {status}{}", said.unwrap_or_default())).next(step)
}

/// What a body says, after a colon: the title of a web page, or the start of anything else.
fn excerpt(body: &str) -> String {
    let title = || Some(body.split_once("<title>")?.1.split_once('<')?.0);
    let said = if is_html(body) { title().unwrap_or("a web page") } else { body }.trim();
    if said.is_empty() { String::new() } else { format!(": {}", &said[..said.floor_char_boundary(LONGEST_QUOTE)]) }
}
