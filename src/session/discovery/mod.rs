//! Finds out how to reach PuppetDB: each key comes from the strongest place that has it.
//!
//! [`Discovery::search`] lists the places in order, and `other_tools` reads those that are not pupdeck's own.

mod other_tools;

use std::path::{Path, PathBuf};

use url::Url;

use crate::config::puppetdb::{Headers, PuppetDbConnection, PuppetDbOverrides, PuppetDbSettings, server_url};
use crate::config::{Settings, home_dir, system_root};
use crate::problem::{Problem, Result, UserOption};

const ON_ITS_OWN_MACHINE: &str = "http://localhost:8080";

/// What one place says.
#[derive(Clone, Debug, Default)]
struct Layer {
    pub urls: Vec<Url>,
    pub cacert: Option<PathBuf>,
    pub cert: Option<PathBuf>,
    pub key: Option<PathBuf>,
    /// `Some(None)` turns the default token file off.
    pub token_file: Option<Option<PathBuf>>,
    pub bearer_token_file: Option<PathBuf>,
    pub headers: Headers,
    /// Only from the command line and the settings: no other tool's file makes pupdeck log in anywhere.
    pub via: Option<String>,
}

#[derive(Clone, Debug)]
pub struct SearchedPlace {
    pub name: String,
    pub finding: PlaceResult,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PlaceResult {
    Nothing,
    /// The keys that came from here: none if stronger places had them all.
    Gave(Vec<&'static str>),
    /// It cannot be read, but a stronger place had named the server.
    Skipped(String),
}

pub struct Discovery {
    /// Strongest first.
    pub places: Vec<SearchedPlace>,
    pub connection: Result<PuppetDbConnection>,
}

type Reading = (String, Result<Option<Layer>>);

impl Discovery {
    /// `project` is `--project`.
    pub fn search(flags: &PuppetDbOverrides, settings: &Settings, project: Option<&Path>) -> Self {
        let home = home_dir();
        let root = &system_root();
        let mut own = vec![
            ("the command line".into(), Ok(from_flags(flags))),
            (settings.file.display().to_string(), Ok(from_settings(settings))),
        ];
        // Other tools' addresses are meant from this machine, so they are no use on the far side of a tunnel.
        let has_own_server = !flags.urls.is_empty() || !settings.puppetdb.server_urls.0.is_empty();
        if !has_own_server && (flags.via.is_some() || settings.puppetdb.via.is_some()) {
            let urls = server_url(ON_ITS_OWN_MACHINE).into_iter().collect();
            own.push(("the default for a tunnel".into(), Ok(Some(Layer { urls, ..Layer::default() }))));
        }
        let readings =
            own.into_iter().chain([other_tools::bolt(project)]).chain(other_tools::client_tools(&home, root));
        Self::merge(readings, other_tools::terminus(&home, root), &home, &settings.puppetdb)
    }

    /// A last resort holds the machine's own identity, so it counts only where it also names the server.
    fn merge(
        readings: impl Iterator<Item = Reading>,
        last_resorts: impl Iterator<Item = Reading>,
        home: &Path,
        settings: &PuppetDbSettings,
    ) -> Self {
        let mut merged = Merged::default();
        let mut places = Vec::new();
        let all = readings.map(|reading| (reading, false)).chain(last_resorts.map(|reading| (reading, true)));
        for ((name, reading), is_last_resort) in all {
            let has_server = !merged.layer.urls.is_empty();
            if is_last_resort && has_server {
                log_skipped(&name, "it holds this machine's identity, and a stronger place names the server");
                break;
            }
            let finding = match reading {
                Ok(Some(layer)) => PlaceResult::Gave(merged.absorb(layer)),
                Ok(None) => PlaceResult::Nothing,
                Err(problem) if has_server => PlaceResult::Skipped(problem.cause),
                // Going on to a weaker place could quietly pick another fleet.
                Err(problem) => {
                    tracing::warn!(place = name, "PuppetDB settings cannot be read, so the search ends");
                    return Self { places, connection: Err(problem) };
                }
            };
            let place = SearchedPlace { name, finding };
            place.log();
            places.push(place);
        }
        let connection = merged.finish(home, settings).ok_or_else(|| not_found(&places));
        Self { places, connection }
    }
}

impl SearchedPlace {
    fn log(&self) {
        match &self.finding {
            PlaceResult::Nothing => log_skipped(&self.name, "there are none"),
            PlaceResult::Gave(keys) if keys.is_empty() => log_skipped(&self.name, "none of them is needed"),
            PlaceResult::Gave(keys) => {
                tracing::info!(place = self.name, keys = keys.join(", "), "PuppetDB settings used")
            }
            // The fault is left out, as it may quote the file.
            PlaceResult::Skipped(_) => {
                log_skipped(&self.name, "they cannot be read, and a stronger place names the server");
            }
        }
    }
}

fn log_skipped(place: &str, why: &str) {
    tracing::info!(place, why, "PuppetDB settings skipped");
}

#[derive(Default)]
struct Merged {
    layer: Layer,
    /// The authority was written down for some other address, so this one may well have a public certificate.
    is_cacert_borrowed: bool,
}

impl Merged {
    fn absorb(&mut self, weaker: Layer) -> Vec<&'static str> {
        let own = &mut self.layer;
        let shares_a_host = own.urls.iter().any(|url| weaker.urls.iter().any(|other| other.host() == url.host()));
        let is_for_another_server = !own.urls.is_empty() && !weaker.urls.is_empty() && !shares_a_host;
        let is_plain_http = !own.urls.is_empty() && own.urls.iter().all(|url| url.scheme() == "http");
        let mut gave = Vec::new();
        if own.via.is_none() && weaker.via.is_some() && !is_for_another_server {
            own.via = weaker.via;
            gave.push("via");
        }
        if is_plain_http {
            return gave;
        }
        if own.bearer_token_file.is_none() && weaker.bearer_token_file.is_some() && !is_for_another_server {
            own.bearer_token_file = weaker.bearer_token_file;
            gave.push("bearer_token_file");
        }
        if own.headers.0.is_empty() && !weaker.headers.0.is_empty() && !is_for_another_server {
            own.headers = weaker.headers;
            gave.push("headers");
        }
        self.is_cacert_borrowed |= own.cacert.is_none() && weaker.cacert.is_some() && !own.urls.is_empty();
        if own.urls.is_empty() && !weaker.urls.is_empty() {
            own.urls = weaker.urls;
            gave.push("server_urls");
        }
        for (name, slot, value) in [
            ("cacert", &mut own.cacert, weaker.cacert),
            ("cert", &mut own.cert, weaker.cert),
            ("key", &mut own.key, weaker.key),
        ] {
            if slot.is_none() && value.is_some() {
                *slot = value;
                gave.push(name);
            }
        }
        // Unlike a certificate, a token can be reused by whoever receives it.
        if own.token_file.is_none() && weaker.token_file.is_some() {
            own.token_file = if is_for_another_server { Some(None) } else { weaker.token_file };
            if matches!(own.token_file, Some(Some(_))) {
                gave.push("token");
            }
        }
        gave
    }

    fn finish(self, home: &Path, settings: &PuppetDbSettings) -> Option<PuppetDbConnection> {
        let Layer { urls, cacert, cert, key, token_file, bearer_token_file, headers, via } = self.layer;
        let may_use_default_token = cert.is_none() && urls.iter().all(|url| url.scheme() == "https");
        let default_token =
            || Some(home.join(".puppetlabs/token")).filter(|path| may_use_default_token && path.exists());
        if urls.is_empty() {
            return None;
        }
        let token_file = token_file.unwrap_or_else(default_token);
        if let Some(file) = &token_file {
            // A bare name that is no file may be the token itself.
            tracing::info!(file = file.exists().then(|| file.display().to_string()), "PuppetDB token used");
        }
        Some(PuppetDbConnection {
            trusts_system_roots: cacert.is_none() || self.is_cacert_borrowed,
            token_file,
            bearer_token_file,
            headers,
            via,
            connect_timeout: settings.connect_timeout.unsigned_abs(),
            stall_timeout: settings.stall_timeout.unsigned_abs(),
            urls,
            cacert,
            cert,
            key,
        })
    }
}

impl Layer {
    fn unless_empty(self) -> Option<Self> {
        let has_file = [&self.cacert, &self.cert, &self.key, &self.bearer_token_file].iter().any(|file| file.is_some());
        (has_file || self.token_file.is_some() || self.via.is_some() || !self.urls.is_empty()).then_some(self)
    }
}

fn from_flags(flags: &PuppetDbOverrides) -> Option<Layer> {
    let PuppetDbOverrides { urls, cacert, cert, key, token_file, via } = flags.clone();
    Layer { urls, cacert, cert, key, token_file: token_file.map(Some), via, ..Layer::default() }.unless_empty()
}

fn from_settings(settings: &Settings) -> Option<Layer> {
    let section = &settings.puppetdb;
    let path = |written: &Option<PathBuf>| written.as_ref().map(|written| settings.path(written));
    Layer {
        urls: section.server_urls.0.clone(),
        cacert: path(&section.cacert),
        cert: path(&section.cert),
        key: path(&section.key),
        token_file: path(&section.token_file).map(Some),
        bearer_token_file: path(&section.bearer_token_file),
        headers: Headers::default(),
        via: section.via.clone(),
    }
    .unless_empty()
}

fn not_found(places: &[SearchedPlace]) -> Problem {
    let looked: Vec<_> = places.iter().map(|place| place.name.as_str()).collect();
    Problem::usage(format!("no PuppetDB server is set. Looked in:\n  {}", looked.join("\n  "))).next(format!(
        "Give {} https://HOST:8081, or set server_urls under [puppetdb] in the settings file.\n\
         To look around without a server: pupdeck {}",
        UserOption::Url,
        UserOption::Demo
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn layer(url: &str) -> Layer {
        Layer { urls: vec![url.parse().unwrap()], ..Layer::default() }
    }

    fn merge(readings: Vec<Result<Option<Layer>>>, last_resort: Layer) -> Result<PuppetDbConnection> {
        let named = |reading| (String::new(), reading);
        let last_resorts = [named(Ok(Some(last_resort)))].into_iter();
        Discovery::merge(readings.into_iter().map(named), last_resorts, Path::new("/-"), &Default::default()).connection
    }

    #[test]
    fn a_token_never_follows_to_another_host_or_to_plain_http() {
        let file = Layer { token_file: Some(Some("t".into())), cacert: Some("ca".into()), ..layer("https://a:8081") };
        let with_url = |url| merge(vec![Ok(Some(layer(url))), Ok(Some(file.clone()))], Layer::default()).unwrap();
        assert_eq!(with_url("https://a:443").token_file, Some("t".into()));
        assert_eq!(with_url("http://a:8080").token_file, None);
        let elsewhere = with_url("https://b");
        assert_eq!((elsewhere.token_file, elsewhere.cacert, elsewhere.trusts_system_roots), (None, file.cacert, true));
    }

    #[test]
    fn the_machines_identity_is_used_only_with_its_own_server() {
        let terminus = Layer { cert: Some("host.pem".into()), ..layer("https://t") };
        assert_eq!(merge(vec![Ok(Some(layer("https://a")))], terminus.clone()).unwrap().cert, None);
        assert_eq!(merge(vec![Ok(None)], terminus.clone()).unwrap().cert, terminus.cert);
    }

    #[test]
    fn a_broken_file_matters_only_if_it_could_have_named_the_server() {
        let broken = || Err(Problem::usage("broken"));
        assert!(merge(vec![Ok(Some(layer("https://a"))), broken()], Layer::default()).is_ok());
        assert_eq!(merge(vec![broken()], layer("https://t")).unwrap_err().cause, "broken");
    }
}
