//! The nodes on which a fact or a package is below a version.
//!
//! PQL cannot order versions. So the fleet's own are fetched, ordered here, and the lower ones named in a filter.

use std::collections::BTreeMap;
use std::fmt;

use super::Scope;
use super::facts::fact_reads_as;
use crate::pql::{Entity, Expr, Path};
use crate::problem::{Problem, Result};
use crate::text::fit;
use crate::text::version::{VersionOrder, without_epoch};

const RPM_FAMILIES: [&str; 2] = ["RedHat", "Suse"];

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Versioned {
    Fact(Path),
    /// In the package inventory.
    Package(String),
}

/// A version that some node has.
#[derive(Clone, Debug)]
pub struct HeldVersion {
    pub version: String,
    /// Of a package.
    pub provider: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Below {
    pub subject: Versioned,
    pub version: String,
}

impl Versioned {
    /// The name in `package:NAME`.
    pub fn package_in(text: &str) -> Option<&str> {
        let (prefix, name) = text.split_once(':')?;
        (prefix.trim().eq_ignore_ascii_case("package") && !name.trim().is_empty()).then(|| name.trim())
    }
}

impl Below {
    /// `PATH=VERSION` or `package:NAME=VERSION`.
    pub fn parse(text: &str) -> Result<Self> {
        let (subject, version) = text.rsplit_once('=').ok_or_else(|| {
            Problem::usage("the version is missing").next("Write kernelrelease=6.1, or package:openssl=3.0.15.")
        })?;
        let subject = match Versioned::package_in(subject) {
            Some(name) => Versioned::Package(name.into()),
            None => Versioned::Fact(Path::parse(subject.trim())?),
        };
        Self::new(subject, version)
    }

    pub fn new(subject: Versioned, version: &str) -> Result<Self> {
        let version = version.trim();
        if !version.starts_with(|c: char| c.is_ascii_digit()) || version.contains(char::is_whitespace) {
            return Err(
                Problem::usage(format!("`{}` is not a version", fit(version, 40))).next("Give one such as 3.0.15.")
            );
        }
        Ok(Self { subject, version: version.into() })
    }

    fn is_above(&self, version: &str, order: VersionOrder) -> bool {
        order.compare(version, &self.version).is_lt()
    }

    /// Refused where no node has the subject, since "none is below" would be a guess.
    pub fn scope(&self, held: &[HeldVersion]) -> Result<Scope> {
        let filter = match &self.subject {
            Versioned::Package(name) if held.is_empty() => {
                return Err(Problem::failed(format!("no node's package inventory has {name}")).next(
                    "Check the name with `pupdeck packages`. The server has packages only where agents send them.",
                ));
            }
            Versioned::Fact(path) if held.is_empty() => {
                return Err(Problem::failed(format!("no node has a version in the fact {path}"))
                    .next("`pupdeck facts` lists the facts. For a package, write package:NAME."));
            }
            Versioned::Package(name) => self.of_package(name, held),
            Versioned::Fact(path) => self.of_fact(path, held),
        };
        Ok(filter.map_or_else(|| Scope::of_names([""; 0]), Scope::passing).labelled(self.to_string()))
    }

    fn of_package(&self, name: &str, held: &[HeldVersion]) -> Option<Expr> {
        let mut lower: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        for HeldVersion { version, provider } in held {
            let provider = provider.as_deref().unwrap_or_default();
            if self.is_above(version, VersionOrder::of_provider(provider)) {
                lower.entry(provider).or_default().push(version);
            }
        }
        let tests = lower
            .into_iter()
            .map(|(provider, versions)| Expr::equals("provider", provider).and(Expr::one_of("version", versions)));
        Some(Expr::certname_in(Entity::PackageInventory, Expr::equals("package_name", name).and(Expr::any(tests)?)))
    }

    fn of_fact(&self, path: &Path, held: &[HeldVersion]) -> Option<Expr> {
        let family = Path::keys(["os", "family"]);
        let uses_rpm =
            Expr::certname_in(Entity::Inventory, Expr::any(RPM_FAMILIES.map(|name| fact_reads_as(&family, name)))?);
        Expr::any(held.iter().filter_map(|HeldVersion { version, .. }| {
            let has_it = fact_reads_as(path, version);
            match (self.is_above(version, VersionOrder::Dpkg), self.is_above(version, VersionOrder::Rpm)) {
                (true, true) => Some(has_it),
                (true, false) => Some(has_it.and(!uses_rpm.clone())),
                (false, true) => Some(has_it.and(uses_rpm.clone())),
                (false, false) => None,
            }
        }))
    }

    /// For versions that are not below only by a rule that the user may not have thought of.
    pub fn warnings(&self, held: &[HeldVersion]) -> Vec<String> {
        self.epoch_warning(held).into_iter().chain(self.suffix_warning(held)).collect()
    }

    /// The release is what follows the last hyphen, so `6.1.0-28-amd64` is above `6.1.0-99`.
    fn suffix_warning(&self, held: &[HeldVersion]) -> Option<String> {
        let escapes = |held: &&HeldVersion| {
            let order = VersionOrder::of_provider(held.provider.as_deref().unwrap_or_default());
            let alike: Vec<&str> = held.version.split('-').take(self.version.split('-').count()).collect();
            !self.is_above(&held.version, order) && self.is_above(&alike.join("-"), order)
        };
        let example = fit(&held.iter().find(escapes)?.version, 60);
        Some(format!(
            "{example} does not count as below {}, because it has more hyphens. Write its last part too, to take it in.",
            self.version
        ))
    }

    fn epoch_warning(&self, held: &[HeldVersion]) -> Option<String> {
        let escapes = |held: &&HeldVersion| {
            let order = VersionOrder::of_provider(held.provider.as_deref().unwrap_or_default());
            !self.is_above(&held.version, order)
                && without_epoch(&held.version).is_some_and(|rest| self.is_above(rest, order))
        };
        let example = fit(&held.iter().find(escapes)?.version, 60);
        Some(format!(
            "{example} does not count as below {}, because of the epoch before its colon. Write the epoch too, to take it in.",
            self.version
        ))
    }
}

impl fmt::Display for Below {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.subject {
            Versioned::Fact(path) => write!(f, "{path} below {}", self.version),
            Versioned::Package(name) => write!(f, "package:{name} below {}", self.version),
        }
    }
}
