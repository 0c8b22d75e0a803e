//! The words that Puppet uses for an event's status and a log line's level.

use serde::Deserialize;

/// What became of one property of one resource in a run.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum EventStatus {
    Failure,
    /// It was changed.
    Success,
    Noop,
    Skipped,
    Audit,
    /// PuppetDB stores whatever an agent sends.
    #[serde(untagged)]
    Other(String),
}

impl EventStatus {
    /// As PuppetDB spells it.
    pub fn as_str(&self) -> &str {
        match self {
            Self::Failure => "failure",
            Self::Success => "success",
            Self::Noop => "noop",
            Self::Skipped => "skipped",
            Self::Audit => "audit",
            Self::Other(word) => word,
        }
    }
}

/// Puppet's eight levels, merged into the four that are treated differently.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum LogLevel {
    Info,
    Notice,
    Warning,
    Error,
}

impl LogLevel {
    /// The level that Puppet's word belongs to. An unknown word is a notice.
    pub fn of(word: &str) -> Self {
        match word {
            "debug" | "info" => Self::Info,
            "warning" => Self::Warning,
            "err" | "alert" | "emerg" | "crit" => Self::Error,
            _ => Self::Notice,
        }
    }
}

/// `File[/etc/motd]`, from a log source such as `/Stage[main]/Base/File[/etc/motd]/ensure`.
pub fn resource_of_log(source: &str) -> Option<&str> {
    let path = &source[..=source.rfind(']')?];
    let mut depth = 0;
    let (open, _) = path.char_indices().rev().find(|&(_, c)| {
        depth += i32::from(c == ']') - i32::from(c == '[');
        depth == 0
    })?;
    let start = path[..open].rfind('/').map_or(0, |slash| slash + 1);
    Some(&path[start..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unknown_status_keeps_its_word() {
        let statuses: Vec<EventStatus> = serde_json::from_str(r#"["failure", "odd"]"#).unwrap();
        assert_eq!(statuses, [EventStatus::Failure, EventStatus::Other("odd".into())]);
    }

    #[test]
    fn a_log_source_names_its_resource() {
        assert_eq!(super::resource_of_log("/Stage[main]/Base/File[/etc/a[1]]/ensure"), Some("File[/etc/a[1]]"));
        assert_eq!(super::resource_of_log("Service[x]"), Some("Service[x]"));
        assert_eq!(super::resource_of_log("Puppet"), None);
        assert_eq!(super::resource_of_log("odd]"), None);
    }
}
