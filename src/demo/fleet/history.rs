//! What each node's runs did, hour by hour.

use jiff::{SignedDuration, Timestamp};

use super::{Condition, DemoFleet, DemoNode, Flavour};

pub const RUN_INTERVAL: SignedDuration = SignedDuration::from_hours(1);

/// About how many reports the demo keeps: a week's for the default fleet, and fewer hours for a larger one.
const DEMO_REPORTS: usize = 300 * WEEK;
const WEEK: usize = 7 * 24;

/// A version of the site's Puppet code, which ships as the package `puppet-code`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::Display)]
pub enum Release {
    #[strum(to_string = "2.13.4")]
    Old,
    #[strum(to_string = "2.14.0")]
    Stable,
    /// Has reached half of the fleet.
    #[strum(to_string = "2.15.0")]
    Faulty,
    /// Cures both causes of the incident. No node has it until someone runs Puppet.
    #[strum(to_string = "2.15.1")]
    Fixed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activity {
    Nothing,
    Upgrade {
        from: Release,
    },
    RestartService,
    Flap,
    Drift,
    FailExporter,
    FailDisk,
    FailKey,
    FailMirror,
    FailSource,
    UseCachedCatalog,
    LogError,
    /// Installs the fixed release, and puts right whatever that cures on the node.
    Recover {
        from: Release,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DemoRun {
    pub end: Timestamp,
    pub release: Release,
    pub activity: Activity,
    pub noop: bool,
}

impl DemoRun {
    /// The scheduled run after this one: faults and drift stay, and what was put right needs no second change.
    pub fn repeated(self, node: &DemoNode, end: Timestamp) -> Self {
        let activity = match self.activity {
            _ if node.condition == Condition::Flapping => Activity::Flap,
            Activity::FailDisk if !node.has_full_disk() => Activity::Nothing,
            Activity::Upgrade { .. } | Activity::Recover { .. } | Activity::RestartService => Activity::Nothing,
            lasting => lasting,
        };
        Self { end, activity, ..self }
    }
}

/// A run, and how many like it came just before, one every [`RUN_INTERVAL`].
#[derive(Clone, Copy, Debug)]
pub struct Streak {
    pub last: DemoRun,
    pub earlier: u32,
}

impl Streak {
    /// Oldest first.
    pub fn runs(self) -> impl Iterator<Item = DemoRun> {
        let before = move |steps: u32| DemoRun { end: self.last.end - RUN_INTERVAL * steps.cast_signed(), ..self.last };
        (0..=self.earlier).rev().map(before)
    }
}

impl DemoNode {
    /// How many hours ago the node stopped reporting.
    fn silent_for(&self) -> usize {
        match self.condition {
            Condition::FailedThenSilent => 3,
            Condition::Silent => 30 + self.index % 40,
            Condition::Deactivated => 50,
            _ => 0,
        }
    }

    fn release(&self, hours_ago: usize) -> Release {
        let wave = usize::from(self.patch_wave);
        let takes_releases = !matches!(
            self.condition,
            Condition::CachedCatalog | Condition::Drifted | Condition::FailedNoop | Condition::FailedThenSilent
        );
        match hours_ago {
            _ if hours_ago > 84 - 5 * wave => Release::Old,
            _ if takes_releases && wave < 2 && hours_ago + wave <= 2 => Release::Faulty,
            _ => Release::Stable,
        }
    }

    fn activity(&self, hours_ago: usize) -> Activity {
        let release = self.release(hours_ago);
        let before = self.release(hours_ago + 1);
        match self.condition {
            Condition::BadRelease if release == Release::Faulty => Activity::FailExporter,
            Condition::DiskFull if hours_ago <= 1 + self.index % 4 => Activity::FailDisk,
            Condition::FailedThenSilent if hours_ago <= 4 => Activity::FailDisk,
            Condition::ExpiredKey if hours_ago <= 30 => Activity::FailKey,
            Condition::FailedNoop if hours_ago <= 9 => Activity::FailSource,
            Condition::CachedCatalog if hours_ago <= 14 => Activity::UseCachedCatalog,
            Condition::LoggedError if hours_ago <= 20 => Activity::LogError,
            Condition::Drifted if hours_ago <= 10 + self.index % 30 => Activity::Drift,
            _ if release != before => Activity::Upgrade { from: before },
            Condition::Flapping => Activity::Flap,
            Condition::Corrected if hours_ago == 0 => Activity::RestartService,
            _ if self.datacenter == "sin1" && (121..124).contains(&hours_ago) => Activity::FailMirror,
            _ => Activity::Nothing,
        }
    }
}

impl DemoFleet {
    /// Oldest first; empty for a node that never reported.
    pub fn history(&self, node: &DemoNode) -> Vec<Streak> {
        self.streaks(node, self.kept_hours(node.silent_for()))
    }

    /// As [`history`](Self::history), with every run of the last week whatever the fleet's size.
    pub fn whole_week(&self, node: &DemoNode) -> Vec<Streak> {
        self.streaks(node, (node.silent_for()..WEEK).collect())
    }

    fn streaks(&self, node: &DemoNode, hours_ago: Vec<usize>) -> Vec<Streak> {
        let mut streaks: Vec<Streak> = Vec::new();
        if node.condition == Condition::NeverReported {
            return streaks;
        }
        let latest = self.latest_slot(node);
        let mut previous = None;
        for hours_ago in hours_ago.into_iter().rev() {
            let release = node.release(hours_ago);
            let activity = node.activity(hours_ago);
            let continues =
                previous.replace((hours_ago, release, activity)) == Some((hours_ago + 1, release, activity));
            let end = latest - RUN_INTERVAL * i32::try_from(hours_ago).unwrap_or_default();
            let last =
                DemoRun { end, release, activity, noop: matches!(activity, Activity::Drift | Activity::FailSource) };
            match streaks.last_mut() {
                Some(streak) if continues => *streak = Streak { last, earlier: streak.earlier + 1 },
                _ => streaks.push(Streak { last, earlier: 0 }),
            }
        }
        streaks
    }

    /// The run that follows `previous` when someone starts Puppet, which fetches the newest release.
    pub fn run_by_hand(&self, node: &DemoNode, previous: Option<DemoRun>, noop: bool, end: Timestamp) -> DemoRun {
        let from = previous.map_or(Release::Stable, |run| run.release);
        let activity = match node.condition {
            Condition::ExpiredKey if !noop => Activity::FailKey,
            _ if from != Release::Fixed => Activity::Recover { from },
            Condition::Flapping => Activity::Flap,
            _ => Activity::Nothing,
        };
        let installs = !noop && activity != Activity::FailKey;
        DemoRun { end, release: if installs { Release::Fixed } else { from }, activity, noop }
    }

    /// When the last of the node's scheduled runs up to `now` ends, if it still has any.
    pub fn scheduled_end(&self, node: &DemoNode, now: Timestamp) -> Option<Timestamp> {
        let slot = self.latest_slot(node);
        let passed = i32::try_from(now.duration_since(slot).as_secs() / RUN_INTERVAL.as_secs()).ok()?;
        (node.silent_for() == 0).then(|| slot + RUN_INTERVAL * passed)
    }

    /// When the node's latest scheduled run ended, or would have.
    pub(super) fn latest_slot(&self, node: &DemoNode) -> Timestamp {
        // A test fleet stays loaded for a while, and must not turn unreported.
        let spread = if self.flavour == Flavour::Test { 120 } else { RUN_INTERVAL.as_secs() };
        self.now - SignedDuration::from_secs(self.dice(node.index, 1).i64(5..spread))
    }

    fn kept_hours(&self, newest: usize) -> Vec<usize> {
        match self.flavour {
            Flavour::Demo => (newest..WEEK).take((DEMO_REPORTS / self.size.max(1)).max(1)).collect(),
            Flavour::Test if self.size > 1000 => vec![newest, newest + 26],
            Flavour::Test => [0, 1, 2, 3, 4, 26, 50].map(|hours| newest + hours).into(),
        }
    }
}
