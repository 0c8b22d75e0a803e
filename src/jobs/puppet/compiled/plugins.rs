//! What a node is sent beside its catalog: the modules' plugins, and only the files that the catalog names.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use serde_json::Value;

use crate::bolt::modules::Modules;
use crate::jobs::remote::{Bundle, BundleEntry};
use crate::problem::{Result, ResultExt};

/// What Puppet's own pluginsync sends.
const PLUGIN_FOLDERS: [&str; 2] = ["lib", "facts.d"];
pub(super) const CATALOG_FILE: &str = "catalog.json";

/// Cheap to clone. They are copied once, when first needed.
#[derive(Clone)]
pub struct Plugins {
    modules: Arc<Modules>,
    /// The modules whose plugins are sent, if not all.
    only: Option<Vec<String>>,
    bundle: Arc<OnceLock<Result<Bundle>>>,
}

impl Plugins {
    pub fn of(modules: Modules) -> Self {
        Self { modules: modules.into(), only: None, bundle: Arc::default() }
    }

    #[must_use]
    pub fn only(&self, names: Vec<String>) -> Self {
        Self { modules: self.modules.clone(), only: Some(names), bundle: Arc::default() }
    }

    pub(super) async fn alone(&self) -> Result<Bundle> {
        let plugins = self.clone();
        tokio::task::spawn_blocking(move || plugins.frozen()).await.or_failed("cannot copy the plugins")?
    }

    /// The node unpacks it in `folder`.
    pub(super) async fn with_catalog(&self, mut catalog: Value, folder: String) -> Result<Bundle> {
        let plugins = self.clone();
        let pack = move || {
            let mut sources = BTreeSet::new();
            add_sources(&catalog["resources"], &mut sources);
            let mut members = Vec::new();
            // One that is missing may be among several that Puppet tries in turn.
            for (name, path) in sources.into_iter().filter_map(|url| plugins.modules.source(url)) {
                members.extend(BundleEntry::walk(&path, &Path::new("modules").join(name), true, |_| true)?);
            }
            plugins.point_sources_into(&folder, &mut catalog);
            plugins.frozen()?.and(&members, CATALOG_FILE, &catalog.to_string())
        };
        tokio::task::spawn_blocking(pack).await.or_failed("cannot copy the catalog's files")?
    }

    /// `puppet apply --catalog` gives a file resource an environment with no modules, so its URLs must become paths.
    fn point_sources_into(&self, folder: &str, catalog: &mut Value) {
        let files = catalog["resources"].as_array_mut().into_iter().flatten().filter(|it| it["type"] == "File");
        for source in files.filter_map(|file| file.pointer_mut("/parameters/source")) {
            let each = match source {
                Value::Array(each) => each.as_mut_slice(),
                one => std::slice::from_mut(one),
            };
            for url in each {
                if let Some((name, _)) = url.as_str().and_then(|url| self.modules.source(url)) {
                    *url = Path::new(folder).join("modules").join(name).display().to_string().into();
                }
            }
        }
    }

    fn frozen(&self) -> Result<Bundle> {
        let freeze = || {
            let mut members = Vec::new();
            let is_wanted = |name: &String| self.only.as_ref().is_none_or(|names| names.contains(name));
            for (name, dir) in self.modules.all().into_iter().filter(|(name, _)| is_wanted(name)) {
                for folder in PLUGIN_FOLDERS.into_iter().filter(|folder| dir.join(folder).is_dir()) {
                    let place = Path::new("modules").join(&name).join(folder);
                    members.extend(BundleEntry::walk(&dir.join(folder), &place, true, |_| true)?);
                }
            }
            Bundle::of_members(&members)
        };
        self.bundle.get_or_init(freeze).clone()
    }
}

fn add_sources<'a>(value: &'a Value, found: &mut BTreeSet<&'a str>) {
    match value {
        Value::String(text) if text.starts_with("puppet:") => _ = found.insert(text),
        Value::Array(items) => items.iter().for_each(|item| add_sources(item, found)),
        Value::Object(entries) => entries.values().for_each(|item| add_sources(item, found)),
        _ => {}
    }
}
