//! The package inventory, which only some servers collect.

use serde::Deserialize;

use super::ScopedSource;
use crate::pql::Expr;
use crate::problem::Result;
use crate::text::natural_order;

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
    /// In order of name, newest version first.
    pub async fn list(lens: &ScopedSource) -> Result<Vec<Self>> {
        const KEYS: &str = "package_name, version, provider";
        let text = format!("package_inventory[{KEYS}, count()] {{ group by {KEYS} }}");
        let mut packages: Vec<Self> = lens.rows(&text, None).await?;
        packages.sort_by(|a, b| natural_order(&a.name, &b.name).then_with(|| natural_order(&b.version, &a.version)));
        Ok(packages)
    }

    /// As a test on `package_inventory`.
    pub fn test(&self) -> Expr {
        let named = Expr::equals("package_name", &self.name);
        named.and(Expr::equals("version", &self.version)).and(Expr::equals("provider", &self.provider))
    }
}
