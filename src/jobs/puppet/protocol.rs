//! What pupdeck's Puppet scripts tell it, in lines among Puppet's own output. The demo's nodes speak it too.

use std::collections::HashMap;

pub use crate::jobs::remote::HEADER;
use crate::model::{ReportStatus, Status};
use crate::run::Pane;
use crate::transport::Stream;

const MARKER: &str = "pupdeck-reply ";
const KEYS: [&str; 11] = [
    "missing",
    "disabled",
    "busy",
    "waiting",
    "started",
    "unsent",
    "host",
    "transaction_uuid",
    "status",
    "noop",
    "noop_pending",
];
/// A longer line is passed on before its end.
const LONGEST_LINE: usize = 64 << 10;

pub(super) const RUN: &str = "puppet-run";
pub(super) const SWITCH: &str = "puppet-switch";

/// What one of the scripts asks of a node.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RunnerRequest {
    Run { noop: bool },
    Disable { message: String },
    Enable,
}

impl RunnerRequest {
    pub fn recognise(command: &str, env: &[(String, String)]) -> Option<Self> {
        let variable = |wanted| env.iter().find(|(name, _)| name == wanted).map(|(_, value)| value.as_str());
        match command.lines().next()?.strip_prefix(HEADER)? {
            RUN => Some(Self::Run { noop: variable("PUPDECK_WORDS")?.split(' ').any(|word| word == "--noop") }),
            SWITCH => Some(match variable("PUPDECK_SWITCH")?.strip_prefix("--disable=") {
                Some(message) => Self::Disable { message: message.into() },
                None => Self::Enable,
            }),
            _ => None,
        }
    }
}

/// The head of the report that a run wrote.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReportHead {
    pub host: String,
    pub transaction_uuid: String,
    pub status: ReportStatus,
    pub noop: bool,
    pub noop_pending: bool,
}

impl ReportHead {
    /// As a node prints it, after Puppet's output.
    pub fn to_reply(&self) -> String {
        let Self { host, transaction_uuid, status, noop, noop_pending } = self;
        let status = format!("{status:?}").to_lowercase();
        let fields = [
            ("host", host),
            ("transaction_uuid", transaction_uuid),
            ("status", &status),
            ("noop", &noop.to_string()),
            ("noop_pending", &noop_pending.to_string()),
        ];
        fields.iter().map(|(key, value)| format!("{MARKER}{key}: {value}\n")).collect()
    }

    pub(super) fn run_status(&self) -> Status {
        Status::of_run(Some(self.status), Some(self.noop), Some(self.noop_pending))
    }
}

/// What a node prints first if Puppet is disabled there. It then refuses a run, with exit code 1.
pub fn disabled_reply(message: &str) -> String {
    format!("{MARKER}disabled: {}\n", serde_json::json!({"disabled_message": message}))
}

/// Takes the replies out of a script's output, and passes the rest on.
#[derive(Default)]
pub(super) struct RunnerReplies {
    values: HashMap<&'static str, String>,
    line: Vec<u8>,
}

impl RunnerReplies {
    /// Gives the key of the last reply among these bytes.
    pub fn take(&mut self, stream: Stream, bytes: &[u8], pane: &mut Pane) -> Option<&'static str> {
        if stream == Stream::Stderr {
            pane.write(stream, bytes);
            return None;
        }
        let mut last = None;
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            self.line.extend_from_slice(piece);
            if piece.ends_with(b"\n") || self.line.len() > LONGEST_LINE {
                last = self.end_line(pane).or(last);
            }
        }
        last
    }

    pub fn end_line(&mut self, pane: &mut Pane) -> Option<&'static str> {
        let line = std::mem::take(&mut self.line);
        let reply = memchr::memmem::find(&line, MARKER.as_bytes()).and_then(|at| {
            let text = String::from_utf8_lossy(&line[at + MARKER.len()..]);
            let (key, value) = text.split_once(':')?;
            let key = KEYS.into_iter().find(|&known| known == key)?;
            self.values.insert(key, value.trim().trim_matches(['\'', '"']).into());
            Some((at, key))
        });
        let output = &line[..reply.map_or(line.len(), |(at, _)| at)];
        if !output.is_empty() {
            pane.write(Stream::Stdout, output);
        }
        reply.map(|(_, key)| key)
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.values.get(key).map(String::as_str)
    }

    pub fn disabled_message(&self) -> Option<String> {
        let lock: serde_json::Value = serde_json::from_str(self.get("disabled")?).unwrap_or_default();
        Some(lock["disabled_message"].as_str().unwrap_or("no reason given").into())
    }

    pub fn report(&self) -> Option<ReportHead> {
        Some(ReportHead {
            host: self.get("host")?.into(),
            transaction_uuid: self.get("transaction_uuid")?.into(),
            status: serde_json::from_value(self.get("status")?.into()).ok()?,
            noop: self.get("noop") == Some("true"),
            noop_pending: self.get("noop_pending") == Some("true"),
        })
    }
}
