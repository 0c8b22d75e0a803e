//! Sizes and durations as people type them, as the plain numbers that facts hold.

use super::{Field, Literal, PathSegment};
use crate::text;

/// Facter's older facts, which say `mb` and count in units of 2^20 bytes.
const IN_MEBIBYTES: [&str; 4] = ["memorysize_mb", "memoryfree_mb", "swapsize_mb", "swapfree_mb"];

/// An amount that was typed with its unit.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Quantity {
    Bytes(f64),
    Seconds(f64),
}

impl Quantity {
    /// Every way to read the text: `5m` is five minutes or five mebibytes.
    pub fn readings(text: &str) -> Vec<Self> {
        let size = text::parse_size(text).map(|bytes| Self::Bytes(bytes as f64));
        let duration = text::parse_duration(text).filter(|duration| !duration.is_negative());
        let duration = duration.map(|duration| Self::Seconds(duration.as_secs_f64()));
        [size, duration].into_iter().flatten().collect()
    }
}

/// What a numeric fact counts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FactUnit {
    pub name: &'static str,
    one: Quantity,
}

impl FactUnit {
    /// By the last word of the fact's name, as in `total_bytes` or `system_uptime.days`.
    pub fn of(field: &Field) -> Option<Self> {
        let Some(PathSegment::Key(key)) = field.path.segments.last() else { return None };
        let key = key.to_lowercase();
        let word = match key.rsplit(['_', '-']).next()? {
            _ if IN_MEBIBYTES.contains(&key.as_str()) => "mib",
            "size" if key.starts_with("blockdevice_") => "bytes",
            word => word,
        };
        let (name, one) = match word {
            "bytes" => ("bytes", Quantity::Bytes(1.0)),
            "kb" => ("kB", Quantity::Bytes(1e3)),
            "mb" => ("MB", Quantity::Bytes(1e6)),
            "gb" => ("GB", Quantity::Bytes(1e9)),
            "tb" => ("TB", Quantity::Bytes(1e12)),
            "kib" => ("KiB", Quantity::Bytes(1024.0)),
            "mib" => ("MiB", Quantity::Bytes(1024_f64.powi(2))),
            "gib" => ("GiB", Quantity::Bytes(1024_f64.powi(3))),
            "tib" => ("TiB", Quantity::Bytes(1024_f64.powi(4))),
            "ms" | "milliseconds" => ("milliseconds", Quantity::Seconds(0.001)),
            "secs" | "seconds" => ("seconds", Quantity::Seconds(1.0)),
            "mins" | "minutes" => ("minutes", Quantity::Seconds(60.0)),
            "hours" => ("hours", Quantity::Seconds(3_600.0)),
            "days" => ("days", Quantity::Seconds(86_400.0)),
            _ => return None,
        };
        Some(Self { name, one })
    }

    /// How many of this unit `400GB` or `30d` is, to six decimal places. `None` for an amount of another kind.
    pub fn count(self, text: &str) -> Option<Literal> {
        let count = Quantity::readings(text).into_iter().find_map(|amount| match (amount, self.one) {
            (Quantity::Bytes(amount), Quantity::Bytes(one)) | (Quantity::Seconds(amount), Quantity::Seconds(one)) => {
                Some(amount / one)
            }
            _ => None,
        })?;
        let rounded = format!("{count:.6}");
        match rounded.strip_suffix(".000000").map(str::parse) {
            Some(Ok(whole)) => Some(Literal::Integer(whole)),
            _ => rounded.parse().ok().map(Literal::Real),
        }
    }

    /// Amounts that [`count`](Self::count) reads.
    pub fn examples(self) -> &'static str {
        match self.one {
            Quantity::Bytes(_) => "400GB or 1.5 GiB",
            Quantity::Seconds(_) => "30d or 2h",
        }
    }
}
