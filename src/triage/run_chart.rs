//! Runs by status over time.

use std::collections::{BTreeMap, BTreeSet};

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp, ToSpan};
use serde::Deserialize;

use crate::model::{ReportStatus, Status};
use crate::pql::{Expr, Op};
use crate::problem::Result;
use crate::source::queries::ScopedSource;

const HOUR: i64 = 3_600;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Period {
    #[default]
    Hour,
    Day,
}

impl Period {
    /// PuppetDB keeps reports for 14 days unless told otherwise.
    pub fn bars(self) -> i64 {
        match self {
            Self::Hour => 24,
            Self::Day => 14,
        }
    }

    #[must_use]
    pub fn other(self) -> Self {
        if self == Self::Hour { Self::Day } else { Self::Hour }
    }

    pub fn plural(self) -> &'static str {
        if self == Self::Hour { "hours" } else { "days" }
    }

    fn hours(self) -> i64 {
        match self {
            Self::Hour => self.bars(),
            Self::Day => self.bars() * 24 + 1,
        }
    }
}

/// Counts by the hour, so that days can follow the reader's time zone.
#[derive(Clone, Debug, Default)]
pub struct RunChart {
    pub period: Period,
    hours: BTreeMap<(i64, Status), usize>,
    loaded: Option<Timestamp>,
    /// The hours that have gained a report since.
    outdated: BTreeSet<i64>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Bar {
    pub start: Timestamp,
    /// `None` for the newest.
    end: Option<Timestamp>,
    pub runs: BTreeMap<Status, usize>,
}

impl Bar {
    pub fn count(&self, status: Status) -> usize {
        self.runs.get(&status).copied().unwrap_or(0)
    }

    /// The test on `reports` for its failed runs.
    pub fn failed_runs(&self) -> Expr {
        let started = Expr::equals("status", "failed").and(Expr::compare("end_time", Op::Ge, self.start));
        self.end.into_iter().fold(started, |test, end| test.and(Expr::compare("end_time", Op::Lt, end)))
    }
}

#[derive(Deserialize)]
struct Group {
    /// Stands for the group's hour, since `to_string` is in the database's time zone, whichever that is.
    min: Timestamp,
    status: Option<ReportStatus>,
    noop: Option<bool>,
    noop_pending: Option<bool>,
    count: usize,
}

fn hour_of(time: Timestamp) -> i64 {
    time.as_second().div_euclid(HOUR)
}

fn start_of(hour: i64) -> Timestamp {
    Timestamp::from_second(hour * HOUR).unwrap_or(Timestamp::UNIX_EPOCH)
}

impl RunChart {
    pub fn empty(period: Period) -> Self {
        Self { period, ..Self::default() }
    }

    /// A report that is late, or from a clock that is behind, belongs to an hour that has already been counted.
    pub fn note_arrivals(&mut self, run_ends: &[Timestamp]) {
        self.outdated.extend(run_ends.iter().copied().map(hour_of));
    }

    /// Counts again only the hours that may still be gaining reports.
    pub async fn refreshed(mut self, scoped: &ScopedSource) -> Result<Self> {
        const KEYS: &str = r#"to_string(end_time, "YYYY-MM-DD HH24"), status, noop, noop_pending"#;
        let now = scoped.source.now();
        let oldest = hour_of(now) - self.period.hours() + 1;
        let recent = self.loaded.map_or(oldest, |loaded| hour_of(loaded - SignedDuration::from_mins(15)).max(oldest));
        let first = self.outdated.range(oldest..recent).next().copied().unwrap_or(recent);
        let text = format!("reports[{KEYS}, min(end_time), count()] {{ group by {KEYS} }}");
        let groups: Vec<Group> = scoped.rows(&text, Expr::compare("end_time", Op::Ge, start_of(first))).await?;
        self.hours.retain(|(hour, _), _| (oldest..first).contains(hour));
        for group in groups {
            let status = Status::of_run(group.status, group.noop, group.noop_pending);
            *self.hours.entry((hour_of(group.min), status)).or_default() += group.count;
        }
        Ok(Self { loaded: Some(now), outdated: BTreeSet::new(), ..self })
    }

    /// Oldest first, with empty ones. Runs from clocks that are ahead fall in the last.
    pub fn bars(&self, zone: &TimeZone) -> Vec<Bar> {
        let Some(now) = self.loaded else { return Vec::new() };
        let start = |back: i64| match self.period {
            Period::Hour => Some(start_of(hour_of(now) - back)),
            Period::Day => {
                let day = zone.to_datetime(now).date().checked_sub(back.days()).ok()?;
                zone.to_timestamp(day.into()).ok()
            }
        };
        let bar = |back: i64| {
            Some(Bar { start: start(back)?, end: start(back - 1).filter(|_| back > 0), runs: BTreeMap::new() })
        };
        let mut bars: Vec<Bar> = (0..self.period.bars()).rev().filter_map(bar).collect();
        for (&(hour, status), count) in &self.hours {
            if let Some(bar) = bars.iter_mut().rfind(|bar| bar.start <= start_of(hour)) {
                *bar.runs.entry(status).or_default() += count;
            }
        }
        bars
    }
}
