//! What pupdeck's Puppet scripts tell it, in lines among Puppet's own output. The demo's nodes speak it too.

use std::borrow::Cow;
use std::collections::HashMap;

use jiff::Timestamp;

use crate::bolt::secrets::Secrets;
pub use crate::jobs::remote::HEADER;
use crate::model::{ReportStatus, Status};
use crate::run::Pane;
use crate::transport::Stream;

const MARKER: &str = "pupdeck-reply ";
/// A longer line is passed on before its end.
const LONGEST_LINE: usize = 64 << 10;

/// How much of one script's replies is kept.
const MOST_REPLY_BYTES: usize = 4 << 20;
/// Of a node's facts or its report.
const MOST_ATTACHED_BYTES: usize = 64 << 20;
/// Puppet quotes this in its error when it reads the placeholder of a data file that was not shipped.
pub(super) const LEFT_OUT: &str = "left_out_by_pupdeck";
/// Puppet quotes this in its error when the node lacks a fact that `lookup` goes by.
pub(super) const FACT_IS_GONE: &str = "pupdeck_misses_the_fact";

pub(super) const RUN: &str = "puppet-run";
pub(super) const STATUS: &str = "puppet-status";
pub(super) const SWITCH: &str = "puppet-switch";

/// The key of a line `pupdeck-reply KEY: VALUE`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub(super) enum Reply {
    /// Puppet is not installed under this name.
    Missing,
    /// The content of the disabled lock.
    Disabled,
    /// This lock was not free in time.
    Busy,
    Waiting,
    Started,
    /// The node's settings send the report nowhere.
    Unsent,
    /// The CA has a request from this certname, and the node has no certificate.
    Unsigned,
    /// All further output is a file: the node's facts, or its report.
    Attachment,

    // From the head of the report.
    Host,
    TransactionUuid,
    Status,
    Noop,
    NoopPending,
    CachedCatalogStatus,

    // For `puppet status`. Times are seconds since 1970.
    DisabledSince,
    LastRun,
    /// A daemon, timer or cron file that starts Puppet.
    Schedule,
    /// The percentage that is used.
    Disk,
    Clock,

    // Before a checkout is applied.
    AgentConfig,
    UserConfig,
    /// The name of a setting under `[user]` in puppet.conf.
    SetForUser,
    Routes,
    Certificate,
    /// The answer of the node's external classifier.
    Classifier,
    /// A path outside the checkout that the node must have, and lacks.
    Lacks,
    /// Programs cannot be run from this temporary folder.
    Noexec,
}

/// What one of the scripts asks of a node.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RunnerRequest {
    Run { noop: bool, returns_report: bool },
    Disable { message: String },
    Enable,
    Status,
}

impl RunnerRequest {
    pub fn recognise(command: &str, env: &[(String, String)]) -> Option<Self> {
        let variable = |wanted| env.iter().find(|(name, _)| name == wanted).map(|(_, value)| value.as_str());
        match command.lines().next()?.strip_prefix(HEADER)? {
            RUN => {
                let options = shlex::split(variable("PUPDECK_SETTINGS")?)?;
                let last_switch = options.iter().rfind(|option| *option == "--noop" || *option == "--no-noop");
                let returns_report = variable("PUPDECK_RETURN_REPORT").is_some_and(|wanted| !wanted.is_empty());
                Some(Self::Run { noop: last_switch.is_some_and(|option| option == "--noop"), returns_report })
            }
            SWITCH => Some(match variable("PUPDECK_SWITCH")?.strip_prefix("--disable=") {
                Some(message) => Self::Disable { message: message.into() },
                None => Self::Enable,
            }),
            STATUS => Some(Self::Status),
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
            (Reply::Host, host),
            (Reply::TransactionUuid, transaction_uuid),
            (Reply::Status, &status),
            (Reply::Noop, &noop.to_string()),
            (Reply::NoopPending, &noop_pending.to_string()),
        ];
        fields.iter().map(|(key, value)| format!("{MARKER}{key}: {value}\n")).collect()
    }

    /// As with `--detailed-exitcodes`.
    pub fn detailed_exit_code(&self) -> u8 {
        match self.status {
            ReportStatus::Failed => 4,
            ReportStatus::Changed => 2,
            ReportStatus::Unchanged | ReportStatus::Other => 0,
        }
    }

    pub(super) fn run_status(&self) -> Status {
        Status::of_run(Some(self.status), Some(self.noop), Some(self.noop_pending))
    }
}

/// What a node prints first if Puppet is disabled there. It then refuses a run, with exit code 1.
pub fn disabled_reply(message: &str) -> String {
    format!("{MARKER}disabled: {}\n", serde_json::json!({"disabled_message": message}))
}

/// What a node prints last, if it was asked for its report. JSON will do for YAML.
pub fn report_reply(report: &serde_json::Value) -> String {
    format!("{MARKER}{}: \n{report}\n", Reply::Attachment)
}

/// What a node prints for `puppet status`, after any [`disabled_reply`].
pub fn status_reply(last_run: Option<Timestamp>, schedule: Option<&str>, disk_percent: u8) -> String {
    let fields = [
        (Reply::LastRun, last_run.map(|time| time.as_second().to_string())),
        (Reply::Schedule, schedule.map(Into::into)),
        (Reply::Disk, Some(disk_percent.to_string())),
        (Reply::Clock, Some(Timestamp::now().as_second().to_string())),
    ];
    fields.into_iter().filter_map(|(key, value)| Some(format!("{MARKER}{key}: {}\n", value?))).collect()
}

/// Takes the replies out of a script's output, and passes the rest on.
#[derive(Default)]
pub(super) struct RunnerReplies {
    /// For each key, its values, one a line.
    values: HashMap<Reply, String>,
    kept_bytes: usize,
    line: Vec<u8>,
    /// The start of what may be a secret, on stderr.
    held_back: Vec<u8>,
    attachment: Option<Vec<u8>>,
    pub secrets: Secrets,
    /// Whichever of [`LEFT_OUT`] and [`FACT_IS_GONE`] Puppet's errors quoted.
    pub planted_error: Option<&'static str>,
}

impl RunnerReplies {
    pub fn hiding(secrets: &Secrets) -> Self {
        Self { secrets: secrets.clone(), ..Self::default() }
    }

    /// `None` if there is none, or it is past the limit.
    pub fn attachment(&self) -> Option<Cow<'_, str>> {
        self.attachment.as_deref().filter(|bytes| bytes.len() <= MOST_ATTACHED_BYTES).map(String::from_utf8_lossy)
    }

    pub fn finish(&mut self, pane: &mut Pane) {
        self.end_line(pane);
        if !self.held_back.is_empty() {
            pane.write(Stream::Stderr, &self.secrets.redact_from(&mut self.held_back, true));
        }
    }

    /// Gives the key of the last reply among these bytes.
    pub fn take(&mut self, stream: Stream, bytes: &[u8], pane: &mut Pane) -> Option<Reply> {
        if stream == Stream::Stderr {
            for marker in [LEFT_OUT, FACT_IS_GONE] {
                if memchr::memmem::find(bytes, marker.as_bytes()).is_some() {
                    self.planted_error = Some(marker);
                }
            }
            self.held_back.extend_from_slice(bytes);
            pane.write(stream, &self.secrets.redact_from(&mut self.held_back, false));
            return None;
        }
        let mut last = None;
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            if let Some(attachment) = &mut self.attachment {
                attachment.extend(piece.iter().take((MOST_ATTACHED_BYTES + 1).saturating_sub(attachment.len())));
                continue;
            }
            self.line.extend_from_slice(piece);
            if piece.ends_with(b"\n") || self.line.len() > LONGEST_LINE {
                last = self.end_line(pane).or(last);
            }
        }
        last
    }

    /// A reply may follow output that lacks its own line end.
    fn end_line(&mut self, pane: &mut Pane) -> Option<Reply> {
        let line = std::mem::take(&mut self.line);
        let mut output = line.as_slice();
        let mut key = None;
        if let Some(at) = memchr::memmem::find(&line, MARKER.as_bytes()) {
            key = self.keep(&String::from_utf8_lossy(&line[at + MARKER.len()..]));
            if key.is_some() {
                output = &line[..at];
            }
        }
        if !output.is_empty() {
            pane.write(Stream::Stdout, &self.secrets.redact_from(&mut output.into(), true));
        }
        if key == Some(Reply::Attachment) {
            self.attachment = Some(Vec::new());
        }
        key
    }

    fn keep(&mut self, reply: &str) -> Option<Reply> {
        let (key, value) = reply.split_once(':')?;
        let key = key.parse().ok()?;
        self.kept_bytes += reply.len();
        if self.kept_bytes <= MOST_REPLY_BYTES {
            let lines = self.values.entry(key).or_default();
            lines.push_str(value.strip_prefix(' ').unwrap_or(value).trim_end_matches(['\r', '\n']));
            lines.push('\n');
        }
        Some(key)
    }

    /// The last value, without the quotes that YAML may have put around it.
    pub fn get(&self, key: Reply) -> Option<&str> {
        Some(self.text(key).lines().next_back()?.trim().trim_matches(['\'', '"']))
    }

    /// Every value, one a line.
    pub fn text(&self, key: Reply) -> &str {
        self.values.get(&key).map_or("", String::as_str)
    }

    pub fn disabled_message(&self) -> Option<String> {
        let lock: serde_json::Value = serde_json::from_str(self.get(Reply::Disabled)?).unwrap_or_default();
        Some(lock["disabled_message"].as_str().unwrap_or("no reason given").into())
    }

    pub fn used_cached_catalog(&self) -> bool {
        matches!(self.get(Reply::CachedCatalogStatus), Some("explicitly_requested" | "on_failure"))
    }

    pub fn report(&self) -> Option<ReportHead> {
        Some(ReportHead {
            host: self.get(Reply::Host)?.into(),
            transaction_uuid: self.get(Reply::TransactionUuid)?.into(),
            status: serde_json::from_value(self.get(Reply::Status)?.into()).ok()?,
            noop: self.get(Reply::Noop) == Some("true"),
            noop_pending: self.get(Reply::NoopPending) == Some("true"),
        })
    }
}
