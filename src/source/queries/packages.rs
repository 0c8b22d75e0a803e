//! The package inventory, which only some servers collect.

use serde::Deserialize;

use super::{ScopedSource, patterns};
use crate::pql::Expr;
use crate::problem::Result;
use crate::text::natural_order;

/// Each is a whole name or version, in any letter case, where `*` stands for anything.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PackageFilter {
    pub name: Option<String>,
    pub version: Option<String>,
}

impl PackageFilter {
    /// As a test on `package_inventory`.
    fn test(&self) -> Option<Expr> {
        let name = self.name.as_ref().map(|name| patterns::matches_whole("package_name", name));
        let version = self.version.as_ref().map(|version| patterns::matches_whole("version", version));
        Expr::all([name, version].into_iter().flatten())
    }
}

/// One version of a package from one provider.
#[derive(Clone, Debug, Deserialize)]
pub struct Package {
    #[serde(rename = "package_name")]
    pub name: String,
    pub version: String,
    pub provider: String,
    #[serde(rename = "count")]
    pub nodes: usize,
}

impl Package {
    /// In natural order.
    pub async fn names(scoped: &ScopedSource) -> Result<Vec<String>> {
        #[derive(Deserialize)]
        struct Row {
            package_name: String,
        }
        let rows: Vec<Row> = scoped.rows("package_inventory[package_name] { group by package_name }", None).await?;
        let mut names: Vec<String> = rows.into_iter().map(|row| row.package_name).collect();
        names.sort_by(|a, b| natural_order(a, b));
        Ok(names)
    }

    /// In order of name, newest version first.
    pub async fn list(scoped: &ScopedSource, filter: &PackageFilter) -> Result<Vec<Self>> {
        const KEYS: &str = "package_name, version, provider";
        let text = format!("package_inventory[{KEYS}, count()] {{ group by {KEYS} }}");
        let mut packages: Vec<Self> = scoped.rows(&text, filter.test()).await?;
        packages.sort_by(|a, b| {
            let by_name = natural_order(&a.name, &b.name);
            by_name.then_with(|| natural_order(&b.version, &a.version)).then_with(|| a.provider.cmp(&b.provider))
        });
        Ok(packages)
    }
}
