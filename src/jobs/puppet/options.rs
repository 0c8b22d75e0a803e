//! Puppet's options for a run: those of `[puppet.settings]` that the run leaves standing, and then its own.
//!
//! Of two equal options Puppet takes the last. An overridden setting is dropped as well, because Puppet rejects some
//! spellings outright, such as `--noop=false`.

use super::request::{Noop, PuppetRun, is_word};
use crate::config::puppet::{PuppetSetting, PuppetSettings};
use crate::problem::{Problem, Result};

/// With one of these Puppet prints something and exits 0, which would read as a run without changes.
const PRINT_AND_EXIT: [&str; 5] = ["configprint", "genconfig", "genmanifest", "help", "version"];
/// These make `puppet apply` use something other than the manifest that it is given.
const REPLACE_MANIFEST: [&str; 4] = ["code", "manifest", "catalog_terminus", "use_cached_catalog"];
/// These say where code and data are, which for a shipped checkout is in the checkout.
const REPLACE_CHECKOUT: [&str; 5] =
    ["modulepath", "environmentpath", "hiera_config", "data_binding_terminus", "config_version"];

/// Where a run's catalog comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum CatalogSource {
    Server,
    ManifestOnNode,
    Checkout,
}

/// `puppet apply` reads such a cache before it compiles, and nothing in it ever expires.
pub(super) fn is_local_cache(terminus: &str) -> bool {
    ["json", "yaml", "msgpack"].contains(&terminus)
}

/// Refuses the settings that would stop Puppet from doing anything, or from seeing the options after them.
pub(super) fn check(settings: &PuppetSettings) -> Result<()> {
    for (name, value) in &settings.settings {
        let fault = if !is_word(name, "_-") || name.starts_with('-') {
            "is not the name of a Puppet setting"
        } else if value.as_text().is_some_and(|text| text.contains('\n')) {
            "has a line break in its value"
        } else if PRINT_AND_EXIT.contains(&name.as_str()) && *value != PuppetSetting::Switch(false) {
            "makes Puppet print and exit without a run"
        } else {
            continue;
        };
        return Err(Problem::usage(format!("`{name}` under [puppet.settings] {fault}")).next("Correct or remove it."));
    }
    Ok(())
}

pub(super) struct PuppetOptions {
    pub words: Vec<String>,
    /// For the summary: how the settings bear on this run.
    pub notes: Vec<String>,
}

impl PuppetOptions {
    pub fn new(run: &PuppetRun, source: CatalogSource, settings: &PuppetSettings) -> Result<Self> {
        check(settings)?;
        let mut options = Self { words: Vec::new(), notes: Vec::new() };
        options.notes.extend(noop_note(run.noop, settings));
        for (name, value) in &settings.settings {
            options.add_setting(run, source, name, value);
        }
        // `agent --test` shows diffs by itself. A real run's would reach its report, so that is left to the site.
        let decides_diffs = settings.settings.keys().any(|name| plain_name(name) == "show_diff");
        if run.noop == Noop::On && source != CatalogSource::Server && !decides_diffs {
            options.words.push("--show_diff".into());
        }
        options.add_own(run);
        Ok(options)
    }

    fn add_setting(&mut self, run: &PuppetRun, source: CatalogSource, written: &str, value: &PuppetSetting) {
        let name = plain_name(written);
        let is_overridden = match name.as_str() {
            "splay" => true,
            "noop" => run.noop != Noop::AsConfigured,
            "tags" => !run.tags.is_empty(),
            "environment" | "strict_environment_mode" | "use_cached_catalog" => run.environment.is_some(),
            _ => false,
        };
        if is_overridden {
            return;
        }
        if replaces_code(source, &name, value) {
            self.notes.push(format!("`{written}` under [puppet.settings] is not used: it would replace this code"));
            return;
        }
        let value = match value {
            PuppetSetting::Text(tags) if name == "skip_tags" => PuppetSetting::Text(without(tags, &run.tags)),
            other => other.clone(),
        };
        let limits_run = ["tags", "skip_tags", "environment"].contains(&name.as_str())
            || (name == "modulepath" && run.environment.is_some());
        if limits_run && let Some(text) = value.as_text().filter(|text| !text.is_empty()) {
            self.notes.push(format!("from [puppet.settings]: {name} = {text}"));
        }
        self.words.push(value.as_option(written));
    }

    fn add_own(&mut self, run: &PuppetRun) {
        // A splayed run would sleep for up to half an hour, holding the node's lock.
        self.words.push("--no-splay".into());
        if let Some(flag) = run.noop.flag() {
            self.words.push(flag.into());
        }
        if !run.tags.is_empty() {
            self.words.push(format!("--tags={}", run.tags.join(",")));
        }
        if let Some(name) = &run.environment {
            self.words.extend(only_environment(name));
        }
    }
}

/// Makes Puppet fail where a classifier, a server or a cached catalog would lead it to another environment.
pub(super) fn only_environment(name: &str) -> [String; 3] {
    [format!("--environment={name}"), "--strict_environment_mode".into(), "--no-use_cached_catalog".into()]
}

/// The setting that a name is about, however it is spelled or negated.
fn plain_name(written: &str) -> String {
    written.to_lowercase().replace('-', "_").trim_start_matches("no_").into()
}

fn replaces_code(source: CatalogSource, name: &str, value: &PuppetSetting) -> bool {
    let is_stale_cache = name == "catalog_cache_terminus" && value.as_text().is_some_and(is_local_cache);
    let replaces_manifest = is_stale_cache || REPLACE_MANIFEST.contains(&name);
    match source {
        CatalogSource::Server => false,
        CatalogSource::ManifestOnNode => replaces_manifest,
        CatalogSource::Checkout => replaces_manifest || REPLACE_CHECKOUT.contains(&name),
    }
}

/// A list of tags with commas between them, less those that the run asks for. Puppet ignores their case.
fn without(list: &str, asked: &[String]) -> String {
    let is_asked = |tag: &str| asked.iter().any(|asked| asked.eq_ignore_ascii_case(tag));
    list.split(',').map(str::trim).filter(|tag| !is_asked(tag)).collect::<Vec<_>>().join(",")
}

fn noop_note(noop: Noop, settings: &PuppetSettings) -> Option<String> {
    let options = settings.options();
    let last_switch = options.iter().rfind(|option| *option == "--noop" || *option == "--no-noop")?;
    let note = match (last_switch.as_str(), noop) {
        ("--noop", Noop::AsConfigured) => "noop, from [puppet.settings]: this run only reports what is pending",
        ("--noop", Noop::Off) => "this run makes real changes, although [puppet.settings] says noop",
        ("--no-noop", Noop::AsConfigured) => "from [puppet.settings]: real changes, even on nodes that are set to noop",
        _ => return None,
    };
    Some(note.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn options(run: &PuppetRun, source: CatalogSource, settings: &str) -> Result<PuppetOptions> {
        let settings = PuppetSettings { settings: toml::from_str(settings).unwrap(), ..PuppetSettings::default() };
        PuppetOptions::new(run, source, &settings)
    }

    #[test]
    fn no_spelling_of_a_setting_outlives_the_runs_own_option() {
        let run =
            PuppetRun { noop: Noop::On, tags: vec!["a".into()], environment: Some("b".into()), ..PuppetRun::default() };
        let own = "--no-splay --noop --tags=a --environment=b --strict_environment_mode --no-use_cached_catalog";
        for setting in [
            "noop = false",
            "noop = 'false'",
            "no-noop = true",
            "no-noop = false",
            "no_noop = true",
            "NOOP = 0",
            "tags = 'x'",
            "environment = 'x'",
            "splay = true",
            "use_cached_catalog = true",
            "strict_environment_mode = false",
        ] {
            assert_eq!(options(&run, CatalogSource::Server, setting).unwrap().words.join(" "), own, "{setting}");
        }
        let kept = options(&run, CatalogSource::Server, "skip_tags = 'A, reboot'\nno_proxy = 'x'").unwrap();
        assert_eq!(kept.words.join(" "), format!("--no_proxy=x --skip_tags=reboot {own}"));
    }

    #[test]
    fn settings_stand_where_the_run_says_nothing_and_are_noted() {
        let kept = options(&PuppetRun::default(), CatalogSource::Server, "noop = true\ntags = 'x'").unwrap();
        assert_eq!(kept.words, ["--noop", "--tags=x", "--no-splay"]);
        assert_eq!(
            kept.notes,
            ["noop, from [puppet.settings]: this run only reports what is pending", "from [puppet.settings]: tags = x"]
        );
    }

    #[test]
    fn a_setting_that_would_hide_the_runs_options_or_prevent_the_run_is_refused() {
        for (setting, fault) in [
            ("'' = true", "is not the name"),
            ("'noop=x' = true", "is not the name"),
            ("'--noop' = true", "is not the name"),
            ("diff_args = \"-u\\n--\\n\"", "line break"),
            ("genconfig = true", "print and exit"),
            ("configprint = 'noop'", "print and exit"),
        ] {
            let problem = options(&PuppetRun::default(), CatalogSource::Server, setting).err().unwrap();
            assert!(problem.cause.contains(fault), "{problem}");
        }
    }
}
