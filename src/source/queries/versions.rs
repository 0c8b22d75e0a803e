//! The versions of a fact or a package that the fleet has.

use std::collections::BTreeSet;

use super::{Package, ScopedSource, fact_values};
use crate::model::value_text;
use crate::pql::{Expr, HeldVersion, Versioned};
use crate::problem::Result;

/// Of every active node, whatever the scope. A value such as `unknown` is no version.
pub async fn held_versions(fleet: &ScopedSource, subject: &Versioned) -> Result<Vec<HeldVersion>> {
    let fleet = fleet.unscoped();
    match subject {
        Versioned::Package(name) => {
            let text = "package_inventory[package_name, version, provider, count()] { group by package_name, version, provider }";
            let mut packages: Vec<Package> = fleet.rows(text, Expr::equals("package_name", name)).await?;
            packages.sort_by(|a, b| a.version.cmp(&b.version));
            Ok(packages
                .into_iter()
                .map(|held| HeldVersion { version: held.version, provider: Some(held.provider) })
                .collect())
        }
        Versioned::Fact(path) => {
            let values = fact_values(&fleet, path).await?;
            let texts: BTreeSet<_> = values.iter().map(|(_, value)| value_text(value)).collect();
            let versions = texts.into_iter().filter(|text| text.starts_with(|c: char| c.is_ascii_digit()));
            Ok(versions.map(|version| HeldVersion { version: version.into(), provider: None }).collect())
        }
    }
}
