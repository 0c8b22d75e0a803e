//! Who each node is, and what is wrong with it.

use super::{DemoFleet, Flavour};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum NodeRole {
    Web,
    App,
    Db,
    Cache,
    Queue,
    /// Behind the bastion, in the test fleet.
    Jenkins,
}

const ROLES: [NodeRole; 10] = {
    use NodeRole::*;
    [Web, App, Db, Web, Cache, App, Web, Jenkins, App, Queue]
};

impl NodeRole {
    /// The package and service that the role exists to run.
    pub fn service(self) -> &'static str {
        match self {
            Self::Web => "nginx",
            Self::App => "storefront",
            Self::Db => "postgresql",
            Self::Cache => "redis",
            Self::Queue => "rabbitmq",
            Self::Jenkins => "jenkins",
        }
    }

    pub fn port(self) -> u16 {
        match self {
            Self::Web => 443,
            Self::App => 8000,
            Self::Db => 5432,
            Self::Cache => 6379,
            Self::Queue => 5672,
            Self::Jenkins => 8080,
        }
    }

    fn places(self) -> Vec<usize> {
        (0..ROLES.len()).filter(|&place| ROLES[place] == self).collect()
    }
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Os {
    pub name: &'static str,
    pub family: &'static str,
    pub major: &'static str,
    pub release: &'static str,
    pub codename: &'static str,
    pub kernel: &'static str,
    pub puppet: &'static str,
    pub openssl: &'static str,
}

const fn os([name, family, major, release, codename, kernel, puppet, openssl]: [&'static str; 8]) -> Os {
    Os { name, family, major, release, codename, kernel, puppet, openssl }
}

static BULLSEYE: Os = os(["Debian", "Debian", "11", "11.11", "bullseye", "5.10.0-33-amd64", "7.34.0", "1.1.1w"]);
static BOOKWORM: Os = os(["Debian", "Debian", "12", "12.8", "bookworm", "6.1.0-28-amd64", "8.10.0", "3.0.15"]);
static NOBLE: Os = os(["Ubuntu", "Debian", "24.04", "24.04", "noble", "6.8.0-51-generic", "8.10.0", "3.0.13"]);
static ROCKY: Os = os(["Rocky", "RedHat", "9", "9.5", "Blue Onyx", "5.14.0-503.el9.x86_64", "8.10.0", "3.2.2"]);
static ALMA: Os = os(["AlmaLinux", "RedHat", "8", "8.10", "Cerulean Leopard", "4.18.0-553.el8", "7.34.0", "1.1.1k"]);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    Healthy,
    /// The latest run corrected something.
    Corrected,
    /// The incident's first cause: the new release cannot start its metrics exporter.
    BadRelease,
    /// The incident's second cause: `/var` has filled up on the oldest machines.
    DiskFull,
    /// Fails for a reason that no Puppet run cures.
    ExpiredKey,
    /// Cannot compile, falls back to its cached catalog and reports no change.
    CachedCatalog,
    /// Logs an error, with no failed event.
    LoggedError,
    FailedNoop,
    FailedThenSilent,
    Silent,
    /// Has facts, but no catalog and no report.
    NeverReported,
    /// Checks in with `--noop`, and has changes pending.
    Drifted,
    /// Changes the same resource on every run.
    Flapping,
    Deactivated,
}

impl Condition {
    /// It is prime, so conditions fall on every role.
    const CYCLE: usize = 61;

    /// The first 40 nodes hold every condition.
    fn of(index: usize) -> Self {
        let has_rare_ones = (index / Self::CYCLE).is_multiple_of(2);
        match index % Self::CYCLE {
            10 | 15 | 23 | 34 | 48 => Self::BadRelease,
            11 | 22 | 46 => Self::DiskFull,
            12 | 25 | 43 | 54 => Self::Drifted,
            13 | 35 => Self::Flapping,
            14 | 31 | 41 | 52 => Self::Corrected,
            16 => Self::CachedCatalog,
            18 if has_rare_ones => Self::LoggedError,
            19 if has_rare_ones => Self::FailedNoop,
            21 if has_rare_ones => Self::FailedThenSilent,
            26 => Self::Silent,
            28 if has_rare_ones => Self::NeverReported,
            29 if has_rare_ones => Self::Deactivated,
            32 if index.is_multiple_of(4) => Self::ExpiredKey,
            _ => Self::Healthy,
        }
    }
}

#[derive(Clone, Debug)]
pub struct DemoNode {
    pub index: usize,
    pub certname: String,
    pub address: String,
    pub role: NodeRole,
    pub environment: &'static str,
    pub datacenter: &'static str,
    pub os: &'static Os,
    pub processors: u64,
    pub memory_gib: u64,
    pub uptime_seconds: u64,
    /// Releases reach wave 0 first and wave 3 last.
    pub patch_wave: u8,
    pub condition: Condition,
}

/// Why a silent node is so.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Silence {
    Down,
    Disabled,
    Unscheduled,
}

impl DemoNode {
    pub fn silence(&self) -> Option<Silence> {
        let reasons = [Silence::Down, Silence::Disabled, Silence::Unscheduled, Silence::Disabled];
        (self.condition == Condition::Silent).then(|| reasons[self.index / Condition::CYCLE % reasons.len()])
    }

    pub fn hostname(&self) -> &str {
        self.certname.split('.').next().unwrap_or_default()
    }

    pub fn has_full_disk(&self) -> bool {
        matches!(self.condition, Condition::DiskFull | Condition::FailedThenSilent)
    }
}

impl DemoFleet {
    pub fn node(&self, index: usize) -> DemoNode {
        let mut dice = self.dice(index, 0);
        let role = ROLES[index % ROLES.len()];
        let condition = Condition::of(index);
        let os = match (condition, dice.u8(..100)) {
            (Condition::DiskFull | Condition::FailedThenSilent, _) | (_, 0..3) => &BULLSEYE,
            (Condition::ExpiredKey, _) | (_, 3..48) => &BOOKWORM,
            (_, 48..70) => &NOBLE,
            (_, 70..92) => &ROCKY,
            _ => &ALMA,
        };
        let processors = if role == NodeRole::Db { 16 } else { 2 << dice.u8(..3) };
        let site = dice.u8(..3);
        DemoNode {
            index,
            certname: self.certname(index),
            address: match self.flavour {
                Flavour::Demo => format!(
                    "10.{}.{}.{}",
                    16 * (site + 1) as usize + index / 64_000,
                    index / 250 % 256,
                    index % 250 + 4
                ),
                Flavour::Test => format!("127.1.{}.{}", index / 250, index % 250 + 1),
            },
            role,
            environment: match index {
                _ if index % 7 == 4 => "staging",
                _ if index % 23 == 20 => "development",
                _ => "production",
            },
            datacenter: ["ams1", "iad2", "sin1"][usize::from(site)],
            os,
            processors,
            memory_gib: processors * 4,
            uptime_seconds: dice.u64(700_000..20_000_000),
            patch_wave: dice.u8(..if condition == Condition::BadRelease { 2 } else { 4 }),
            condition,
        }
    }

    /// The node with this certname.
    pub fn find(&self, certname: &str) -> Option<DemoNode> {
        let host = certname.split('.').next()?;
        let (role, number) = host.split_at(host.find(|c: char| c.is_ascii_digit())?);
        let places = role.parse::<NodeRole>().ok()?.places();
        let earlier = usize::try_from(number.parse::<u32>().ok()?.checked_sub(1)?).ok()?;
        let index = earlier / places.len() * ROLES.len() + places[earlier % places.len()];
        (index < self.size).then(|| self.node(index)).filter(|node| node.certname == certname)
    }

    /// Each role's nodes are numbered from 1.
    fn certname(&self, index: usize) -> String {
        let round = index / ROLES.len();
        let place = index % ROLES.len();
        let role = ROLES[place];
        let places = ROLES[place].places();
        let number = round * places.len() + places.partition_point(|&other| other <= place);
        let domain = match (self.flavour, role) {
            (Flavour::Demo, _) => "example.com",
            (Flavour::Test, NodeRole::Jenkins) => "dmz.test",
            (Flavour::Test, _) => "lab.test",
        };
        format!("{role}{number:03}.{domain}")
    }
}
