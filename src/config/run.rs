//! The `[run]` settings.

use std::fmt;
use std::num::{NonZeroU32, NonZeroUsize};
use std::str::FromStr;

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RunSettings {
    pub concurrency: NonZeroUsize,
    /// The canary of a run that sets none. Zero is no canary, even where the console would suggest one.
    pub canary: Option<usize>,
    /// The failure limit of a run that sets none.
    #[serde(deserialize_with = "written_amount")]
    pub max_failures: Option<Amount>,
    /// A run on more nodes than this is confirmed by typing their number.
    pub type_count_above: usize,
    pub require_reason: bool,
    /// Output kept from each node.
    pub output_limit_mib: NonZeroU32,
    /// Between TERM and KILL, for a node that has timed out.
    pub kill_after_seconds: u32,
}

impl Default for RunSettings {
    fn default() -> Self {
        Self {
            concurrency: const { NonZeroUsize::new(64).unwrap() },
            canary: None,
            max_failures: None,
            type_count_above: 10,
            require_reason: false,
            output_limit_mib: const { NonZeroU32::new(8).unwrap() },
            kill_after_seconds: 5,
        }
    }
}

/// Reads `5`, `"5"` or `"10%"`.
fn written_amount<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Amount>, D::Error> {
    let text = match toml::Value::deserialize(input)? {
        toml::Value::String(text) => text,
        other => other.to_string(),
    };
    text.parse().map(Some).map_err(D::Error::custom)
}

/// `5` nodes, or `10%` of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Amount {
    Count(usize),
    Percent(u8),
}

impl Amount {
    /// Rounds down, which is the careful way for both a batch and a failure limit.
    pub fn of(self, total: usize) -> usize {
        match self {
            Self::Count(count) => count,
            Self::Percent(percent) => total * usize::from(percent) / 100,
        }
    }

    pub fn parse_positive(text: &str) -> Result<Self, String> {
        match text.parse()? {
            Self::Count(0) | Self::Percent(0) => Err("expected more than 0".into()),
            amount => Ok(amount),
        }
    }
}

impl FromStr for Amount {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let amount = match text.trim().strip_suffix('%') {
            Some(percent) => percent.trim().parse().ok().filter(|percent| *percent <= 100).map(Self::Percent),
            None => text.trim().parse().ok().map(Self::Count),
        };
        amount.ok_or_else(|| "expected a whole number such as 5, or a share up to 100% such as 10%".into())
    }
}

impl fmt::Display for Amount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Count(count) => write!(f, "{count}"),
            Self::Percent(percent) => write!(f, "{percent}%"),
        }
    }
}
