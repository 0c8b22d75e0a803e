//! The `[classify]` settings.

use std::path::PathBuf;

use serde::Deserialize;

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ClassifySettings {
    pub control_repo: Option<PathBuf>,
    /// Relative to the control repository.
    pub hiera_config: PathBuf,
    /// The server's own `hiera.yaml`, absolute or relative to the control repository.
    pub global_hiera_config: Option<PathBuf>,
    /// Each node is read from the git branch of its environment.
    pub environment_branches: bool,
    /// Without it, every way that the repository shows signs of.
    pub by: Option<Vec<ClassifyMethod>>,
    pub role_prefix: String,
    /// Hiera keys that hold classes, in order. Without them, the keys that the manifests include, or else `classes`.
    pub keys: Option<Vec<String>>,
    /// For [`keys`](Self::keys), in place of `lookup_options`.
    pub merge: Option<Strategy>,
    /// The modules whose classes count as extra when a catalog has them and nothing explains them.
    pub site_modules: Vec<String>,
    pub external: Option<EncSettings>,
}

impl Default for ClassifySettings {
    fn default() -> Self {
        Self {
            control_repo: None,
            hiera_config: "hiera.yaml".into(),
            global_hiera_config: None,
            environment_branches: false,
            by: None,
            role_prefix: "role::".into(),
            keys: None,
            merge: None,
            site_modules: ["role", "roles", "profile", "profiles"].map(String::from).into(),
            external: None,
        }
    }
}

impl ClassifySettings {
    pub fn uses(&self, way: ClassifyMethod) -> bool {
        self.by.as_ref().is_none_or(|ways| ways.contains(&way))
    }

    pub fn is_site_class(&self, class: &str) -> bool {
        class.split("::").next().is_some_and(|module| self.site_modules.iter().any(|name| name == module))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ClassifyMethod {
    Role,
    Hiera,
    /// Node blocks and top-level includes.
    Manifests,
    External,
}

/// How Hiera joins the values of several levels.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, strum::VariantArray, strum::Display, strum::EnumString,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Strategy {
    #[default]
    First,
    Unique,
    Hash,
    Deep,
}

/// An external node classifier.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum EncSettings {
    /// Holds `CERTNAME.yaml` for each node.
    Folder(PathBuf),
    /// A program and its first arguments. The certname follows them.
    Command(Vec<String>),
}
