//! A stretch of time, as a test on a query's rows.

use jiff::{SignedDuration, Timestamp};

use crate::pql::{Expr, Op};
use crate::problem::{Problem, Result};

/// The default is all time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct TimeRange {
    pub since: Option<Timestamp>,
    /// Not included.
    pub until: Option<Timestamp>,
}

impl TimeRange {
    /// Starts early enough for any time in a run that reaches into this range, and has no end.
    pub fn with_whole_runs(&self) -> Self {
        const LONGEST_RUN: SignedDuration = SignedDuration::from_hours(12);
        Self { since: self.since.and_then(|since| since.checked_sub(LONGEST_RUN).ok()), until: None }
    }

    pub fn new(since: Option<Timestamp>, until: Option<Timestamp>) -> Result<Self> {
        if let (Some(since), Some(until)) = (since, until)
            && since >= until
        {
            return Err(Problem::usage("the range ends before it begins").next("Swap the two times."));
        }
        Ok(Self { since, until })
    }

    /// Passes the rows whose `field` is in the range. `None` for all time.
    pub fn test(self, field: &'static str) -> Option<Expr> {
        let from_start = self.since.map(|time| Expr::compare(field, Op::Ge, time));
        let before_end = self.until.map(|time| Expr::compare(field, Op::Lt, time));
        Expr::all([from_start, before_end].into_iter().flatten())
    }
}

/// A test on `reports` that passes the runs which ended at `time` or later, and many before, unless a clock is wrong.
///
/// PuppetDB keeps a table for each day of `producer_timestamp`, and without this test looks for each report in all of
/// them. Whoever uses it must ask again, without it, for the reports that did not come.
pub fn likely_of_runs_since(time: Timestamp) -> Expr {
    const MARGIN: SignedDuration = SignedDuration::from_hours(12);
    Expr::compare("producer_timestamp", Op::Ge, time.checked_sub(MARGIN).unwrap_or(time))
}
