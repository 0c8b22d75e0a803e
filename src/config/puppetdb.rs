//! The `[puppetdb]` settings, and the connection that they come to.

use std::path::PathBuf;
use std::time::Duration;

use jiff::SignedDuration;
use serde::Deserialize;
use url::Url;

use super::settings::positive_duration;

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PuppetDbSettings {
    pub server_urls: ServerUrls,
    pub cacert: Option<PathBuf>,
    pub cert: Option<PathBuf>,
    pub key: Option<PathBuf>,
    pub token_file: Option<PathBuf>,
    pub bearer_token_file: Option<PathBuf>,
    /// An SSH host from which PuppetDB is reached.
    pub via: Option<String>,
    #[serde(deserialize_with = "positive_duration")]
    pub connect_timeout: SignedDuration,
    /// How long a server may send nothing. An answer that keeps coming may take any time.
    #[serde(deserialize_with = "positive_duration")]
    pub stall_timeout: SignedDuration,
}

impl Default for PuppetDbSettings {
    fn default() -> Self {
        Self {
            server_urls: ServerUrls::default(),
            cacert: None,
            cert: None,
            key: None,
            token_file: None,
            bearer_token_file: None,
            via: None,
            connect_timeout: SignedDuration::from_secs(5),
            stall_timeout: SignedDuration::from_secs(60),
        }
    }
}

/// All that the client needs.
#[derive(Clone, Debug, Default)]
pub struct PuppetDbConnection {
    /// Never empty.
    pub urls: Vec<Url>,
    pub cacert: Option<PathBuf>,
    pub trusts_system_roots: bool,
    pub cert: Option<PathBuf>,
    pub key: Option<PathBuf>,
    pub token_file: Option<PathBuf>,
    pub bearer_token_file: Option<PathBuf>,
    pub headers: Headers,
    /// `[user@]host[:port]`, with commas between hops. The addresses mean what they mean there.
    pub via: Option<String>,
    pub connect_timeout: Duration,
    pub stall_timeout: Duration,
}

/// Names and values. A value may be a token, so only the names are ever shown.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Headers(pub Vec<(String, String)>);

impl std::fmt::Debug for Headers {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list().entries(self.0.iter().map(|(name, _)| name)).finish()
    }
}

/// Connection details given for one session, which beat every file.
#[derive(Clone, Debug, Default)]
pub struct PuppetDbOverrides {
    pub urls: Vec<Url>,
    pub cacert: Option<PathBuf>,
    pub cert: Option<PathBuf>,
    pub key: Option<PathBuf>,
    pub token_file: Option<PathBuf>,
    pub via: Option<String>,
}

/// Written as a list, or as one string with commas.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(try_from = "OneOrMany")]
pub struct ServerUrls(pub Vec<Url>);

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a URL or a list of URLs")]
enum OneOrMany {
    One(String),
    Many(Vec<String>),
}

impl TryFrom<OneOrMany> for ServerUrls {
    type Error = String;

    fn try_from(written: OneOrMany) -> Result<Self, String> {
        match written {
            OneOrMany::One(text) => text.parse(),
            OneOrMany::Many(list) => list.join(",").parse(),
        }
    }
}

impl std::str::FromStr for ServerUrls {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.split(',').filter(|url| !url.trim().is_empty()).map(server_url).collect::<Result<_, _>>().map(Self)
    }
}

/// A server's root, ending in a slash so that paths join below any prefix. A pasted query URL is cut back to it.
pub fn server_url(text: &str) -> Result<Url, String> {
    let text = text.trim();
    let usable = |url: &Url| matches!(url.scheme(), "http" | "https") && url.has_host();
    let mut url = Url::parse(text)
        .ok()
        .filter(usable)
        .ok_or_else(|| format!("\"{text}\" is not a URL such as https://puppetdb.example.com:8081"))?;
    let path = format!("{}/", url.path().trim_end_matches('/'));
    let prefix = path.strip_suffix("pdb/query/v4/").unwrap_or(&path);
    url.set_path(prefix);
    url.set_query(None);
    url.set_fragment(None);
    Ok(url)
}
