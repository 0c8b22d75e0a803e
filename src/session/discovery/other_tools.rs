//! Reads what Bolt, `puppet query` and Puppet's terminus have been told about PuppetDB.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};

use ini::{Ini, ParseOption};
use serde::Deserialize;
use url::Url;

use super::{Layer, Reading};
use crate::bolt::project::{BoltProject, PuppetDbSection};
use crate::config::puppetdb::{Headers, ServerUrls, server_url};
use crate::config::resolve_path;
use crate::problem::{Problem, Result, ResultExt, UserOption};
use crate::text::file;

const BOLT_DEFAULT_PORT: u16 = 8081;

pub(super) fn bolt(project: Option<&Path>) -> Reading {
    let section = match BoltProject::discover(project).and_then(|project| project.puppetdb()) {
        Ok(Some(section)) => section,
        other => return ("Bolt's bolt-project.yaml, bolt.yaml and bolt-defaults.yaml".into(), other.map(|_| None)),
    };
    let name = section.file.display().to_string();
    let urls = section.server_urls.iter().map(|url| bolt_url(url)).collect::<Result<_, _>>().or_usage(&name);
    let token_file = if section.cert.is_some() { None } else { section.token.clone() };
    let PuppetDbSection { cacert, cert, key, headers, .. } = section;
    (name, urls.map(|urls| Some(Layer { urls, cacert, cert, key, token_file, headers, ..Layer::default() })))
}

fn bolt_url(written: &str) -> Result<Url, String> {
    let mut url = server_url(written)?;
    // A parsed URL forgets a port that is its scheme's default.
    let authority = written.trim().split('/').nth(2).unwrap_or_default();
    if url.port().is_none() && !authority.ends_with(":443") && !authority.ends_with(":80") {
        let _ = url.set_port(Some(BOLT_DEFAULT_PORT));
    }
    Ok(url)
}

pub(super) fn client_tools(home: &Path, root: &Path) -> impl Iterator<Item = Reading> {
    let folders = [home.join(".puppetlabs/client-tools"), root.join("etc/puppetlabs/client-tools")];
    folders.into_iter().map(|folder| read(&folder, parse_client_tools))
}

pub(super) fn terminus(home: &Path, root: &Path) -> impl Iterator<Item = Reading> {
    let folders = [
        (home.join(".puppetlabs/etc/puppet"), home.join(".puppetlabs/opt/puppet/cache")),
        (root.join("etc/puppetlabs/puppet"), root.join("opt/puppetlabs/puppet/cache")),
        (root.join("etc/puppet"), root.join("var/lib/puppet")),
    ];
    folders.into_iter().map(|(confdir, vardir)| read(&confdir, |text, confdir| parse_terminus(text, confdir, &vardir)))
}

fn read(folder: &Path, parse: impl FnOnce(&str, &Path) -> Result<Option<Layer>>) -> Reading {
    let path = folder.join("puppetdb.conf");
    let name = path.display().to_string();
    if !path.exists() {
        return (name, Ok(None));
    }
    let layer = file::read(&path).and_then(|text| match text.trim() {
        "" => Ok(None),
        _ => parse(&text, folder)
            .map_err(|problem| problem.within(&name).next(format!("Correct the file, or give {}.", UserOption::Url))),
    });
    (name, layer)
}

fn parse_client_tools(text: &str, folder: &Path) -> Result<Option<Layer>> {
    #[derive(Deserialize)]
    #[serde(expecting = "an object with the key \"puppetdb\"")]
    struct Document {
        puppetdb: Option<Section>,
    }
    #[derive(Default, Deserialize)]
    #[serde(default, expecting = "an object with the key \"server_urls\"")]
    struct Section {
        server_urls: ServerUrls,
        cacert: Option<PathBuf>,
        cert: Option<PathBuf>,
        key: Option<PathBuf>,
        #[serde(rename = "token-file", alias = "token")]
        token_file: Option<PathBuf>,
        headers: BTreeMap<String, String>,
    }
    let document: Document = serde_json::from_str(text).or_usage("bad JSON settings")?;
    let path = |written: Option<PathBuf>| {
        written.filter(|path| !path.as_os_str().is_empty()).map(|path| resolve_path(folder, path))
    };
    Ok(document.puppetdb.map(|section| Layer {
        urls: section.server_urls.0,
        cacert: path(section.cacert),
        cert: path(section.cert),
        key: path(section.key),
        token_file: path(section.token_file).map(Some),
        headers: Headers(section.headers.into_iter().collect()),
        ..Layer::default()
    }))
}

fn parse_terminus(text: &str, confdir: &Path, vardir: &Path) -> Result<Option<Layer>> {
    let ini = parse_ini(text)?;
    let Some(urls) = ini.get_from(Some("main"), "server_urls") else { return Ok(None) };
    let ServerUrls(urls) = urls.parse().or_usage("server_urls")?;
    let puppet = PuppetConf::read(confdir, vardir);
    let wants_identity = ini.get_from(Some("main"), "verify_client_certificate") != Some("false");
    // The key is usually root's alone. Others go without, which is enough behind a load balancer.
    let (cert, key) = puppet.identity().filter(|(_, key)| wants_identity && File::open(key).is_ok()).unzip();
    let cacert = puppet.path("localcacert").unwrap_or_else(|| puppet.ssldir().join("certs/ca.pem"));
    let cacert = Some(cacert).filter(|path| path.exists());
    Ok(Some(Layer { urls, cacert, cert, key, token_file: Some(None), ..Layer::default() }))
}

fn parse_ini(text: &str) -> Result<Ini> {
    let unindented: Vec<_> = text.lines().map(str::trim).collect();
    Ini::load_from_str_opt(&unindented.join("\n"), ParseOption { enabled_escape: false, ..ParseOption::default() })
        .map_err(|error| Problem::usage(error.msg).within(format!("line {}", error.line)))
}

/// Just enough of `puppet.conf` to find Puppet's certificates.
struct PuppetConf<'a> {
    ini: Ini,
    confdir: &'a Path,
    vardir: &'a Path,
}

impl<'a> PuppetConf<'a> {
    fn read(confdir: &'a Path, vardir: &'a Path) -> Self {
        let ini = file::read(&confdir.join("puppet.conf")).and_then(|text| parse_ini(&text)).unwrap_or_default();
        Self { ini, confdir, vardir }
    }

    fn get(&self, key: &str) -> Option<&str> {
        [Some("agent"), Some("main"), None].into_iter().find_map(|section| self.ini.get_from(section, key))
    }

    fn path(&self, key: &str) -> Option<PathBuf> {
        let written = Path::new(self.get(key)?);
        let below = |variable| written.strip_prefix(variable).ok();
        Some(if let Some(rest) = below("$confdir") {
            self.confdir.join(rest)
        } else if let Some(rest) = below("$vardir") {
            self.get("vardir").map_or(self.vardir, Path::new).join(rest)
        } else if let Some(rest) = below("$ssldir").filter(|_| key != "ssldir") {
            self.ssldir().join(rest)
        } else {
            written.into()
        })
    }

    /// Debian's Puppet keeps it with the variable data, and upstream's with the settings.
    fn ssldir(&self) -> PathBuf {
        let beside_settings = || Some(self.confdir.join("ssl")).filter(|folder| folder.exists());
        self.path("ssldir").or_else(beside_settings).unwrap_or_else(|| self.vardir.join("ssl"))
    }

    /// The machine's certificate and key.
    fn identity(&self) -> Option<(PathBuf, PathBuf)> {
        let ssldir = self.ssldir();
        let name = self.get("certname").map(|name| format!("{name}.pem")).or_else(|| key_of_this_host(&ssldir));
        let file = |key, folder| self.path(key).or_else(|| Some(ssldir.join(folder).join(name.as_ref()?)));
        file("hostcert", "certs").zip(file("hostprivkey", "private_keys"))
    }
}

/// The default certname is the full host name, which only Facter can say for sure.
fn key_of_this_host(ssldir: &Path) -> Option<String> {
    let host = nix::unistd::gethostname().ok()?.to_string_lossy().to_lowercase();
    let names = ssldir.join("private_keys").read_dir().ok()?.flatten().flat_map(|key| key.file_name().into_string());
    names.filter(|name| name.starts_with(&format!("{host}."))).min()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bolt_urls_default_to_its_port_unless_one_is_written() {
        let port = |url| bolt_url(url).unwrap().port_or_known_default().unwrap();
        assert_eq!(
            ["https://a", "https://a:443/", "https://[::1]", "http://a:8080"].map(port),
            [8081, 443, 8081, 8080]
        );
    }

    #[test]
    fn the_terminus_uses_puppets_certificates_and_never_a_submit_only_server() {
        let root = tempfile::tempdir().unwrap();
        for (name, text) in [
            (
                "etc/puppet/puppetdb.conf",
                "[main]\n  server_urls = https://a:8081, https://b\nsubmit_only_server_urls = https://c",
            ),
            ("etc/puppet/puppet.conf", "[main]\n  ssldir = $vardir/tls\n[agent]\n  certname = me"),
            ("var/lib/puppet/tls/certs/ca.pem", ""),
            ("var/lib/puppet/tls/private_keys/me.pem", ""),
        ] {
            std::fs::create_dir_all(root.path().join(name).parent().unwrap()).unwrap();
            std::fs::write(root.path().join(name), text).unwrap();
        }
        let layer = terminus(Path::new("/-"), root.path()).find_map(|(_, layer)| layer.unwrap()).unwrap();
        assert_eq!(layer.urls.iter().map(Url::as_str).collect::<Vec<_>>(), ["https://a:8081/", "https://b/"]);
        let at = |name| Some(root.path().join("var/lib/puppet/tls").join(name));
        assert_eq!(
            [layer.cacert, layer.cert, layer.key],
            ["certs/ca.pem", "certs/me.pem", "private_keys/me.pem"].map(at)
        );
    }
}
