//! The HTTP client, with the headers that go with every request.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use reqwest::Client;
use reqwest::header::{ACCEPT, AUTHORIZATION, HeaderMap, HeaderName, HeaderValue};
use url::{Host, Url};

use super::tls;
use crate::config::puppetdb::PuppetDbConnection;
use crate::problem::{Problem, Result, ResultExt, UserOption};
use crate::text::file;

/// With a `socket`, every request goes there in place of its own host.
pub(super) fn build(connection: &PuppetDbConnection, socket: Option<PathBuf>) -> Result<Client> {
    let mut builder = Client::builder()
        .user_agent(concat!("pupdeck/", env!("CARGO_PKG_VERSION")))
        .default_headers(headers(connection)?)
        .tls_backend_preconfigured(tls::config(connection)?)
        // A redirect would carry the token to wherever it points.
        .redirect(reqwest::redirect::Policy::none())
        .connect_timeout(connection.connect_timeout)
        .read_timeout(connection.stall_timeout);
    if socket.is_some() || connection.urls.iter().all(is_loopback) {
        builder = builder.no_proxy();
    }
    if let Some(socket) = socket {
        builder = builder.unix_socket(socket);
    }
    builder.build().or_usage("cannot set up the PuppetDB client")
}

fn headers(connection: &PuppetDbConnection) -> Result<HeaderMap> {
    let mut headers = HeaderMap::from_iter([(ACCEPT, HeaderValue::from_static("application/json"))]);
    for (name, value) in &connection.headers.0 {
        let header = HeaderName::try_from(name).ok().zip(secret(value.trim()));
        let (name, value) = header.ok_or_else(|| {
            Problem::usage(format!("the PuppetDB header {name:?} cannot be sent"))
                .next("Give it a name with no spaces, and a value on one line.")
        })?;
        headers.insert(name, value);
    }
    if let Some(path) = &connection.token_file {
        headers.insert("X-Authentication", read_token(path, UserOption::Token, "")?);
    }
    if let Some(path) = &connection.bearer_token_file {
        headers.insert(AUTHORIZATION, read_token(path, "bearer_token_file", "Bearer ")?);
    }
    Ok(headers)
}

/// A tunnel's end is never behind the proxy that the environment names.
pub(super) fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    }
}

/// `setting` names what gave the path, and `prefix` goes before the token.
fn read_token(path: &Path, setting: impl Display, prefix: &str) -> Result<HeaderValue> {
    const CURE: &str = "The token setting names a file that holds the token alone, on one line.";
    // What looks like a missing file may be the token itself, which must not be echoed.
    if !path.exists() && path.parent().is_some_and(|folder| folder.as_os_str().is_empty()) {
        return Err(Problem::usage(format!("{setting} does not name a file")).next(CURE));
    }
    let text = file::read(path)?;
    let token =
        Some(text.trim()).filter(|token| !token.is_empty()).and_then(|token| secret(&format!("{prefix}{token}")));
    token.ok_or_else(|| Problem::usage(format!("{} does not hold a token", path.display())).next(CURE))
}

fn secret(text: &str) -> Option<HeaderValue> {
    let mut value = HeaderValue::from_str(text).ok()?;
    value.set_sensitive(true);
    Some(value)
}
