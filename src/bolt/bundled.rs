//! The modules that come with an installed Bolt or OpenBolt.

use std::path::{Path, PathBuf};

use crate::config::{home_dir, system_root};
use crate::text;

/// Each holds a folder for every version of Ruby. The packages' own comes first.
const SYSTEM_GEMS: [&str; 6] = [
    "opt/puppetlabs/bolt/lib/ruby/gems",
    "opt/puppetlabs/puppet/lib/ruby/gems",
    "usr/local/lib/ruby/gems",
    "usr/local/share/gems",
    "var/lib/gems",
    "usr/lib/ruby/gems",
];
const USER_GEMS: [&str; 2] = [".local/share/gem/ruby", ".gem/ruby"];
const RUBY: &str = "opt/puppetlabs/bolt/bin/ruby";

/// Those of the latest version in the first place that has one.
pub fn modules() -> Option<PathBuf> {
    let system = SYSTEM_GEMS.iter().map(|folder| system_root().join(folder));
    let user = USER_GEMS.iter().map(|folder| home_dir().join(folder));
    let gem_home = std::env::var_os("GEM_HOME").map(PathBuf::from);
    system.chain(user).chain(gem_home).find_map(|place| latest_in(&place))
}

/// The Ruby that Bolt's packages bring, which has what the bundled plugins need.
pub fn ruby() -> Option<PathBuf> {
    Some(system_root().join(RUBY)).filter(|ruby| ruby.is_file())
}

fn latest_in(place: &Path) -> Option<PathBuf> {
    let children = |folder: &Path| folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let gems = children(place).chain([place.into()]).flat_map(|ruby| children(&ruby.join("gems")));
    let versioned = gems.filter_map(|gem| {
        let name = gem.file_name()?.to_str()?;
        let version = name.strip_prefix("openbolt-").or(name.strip_prefix("bolt-"))?.to_owned();
        Some((version, gem.join("modules"))).filter(|(_, modules)| modules.is_dir())
    });
    versioned.max_by(|a, b| text::natural_order(&a.0, &b.0)).map(|(_, modules)| modules)
}
