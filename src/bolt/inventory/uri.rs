//! A target's URI: `[ssh://][user[:password]@]host[:port]`.

use std::net::IpAddr;

use url::{Host, Url};

use crate::problem::{Problem, Result};
use crate::transport::{Login, Secret};

#[derive(Debug, Default)]
pub struct Uri {
    pub transport: Option<String>,
    pub host: String,
    pub login: Login,
}

impl Uri {
    pub fn parse(text: &str) -> Result<Self> {
        if is_host(text) {
            return Ok(Self { host: text.into(), ..Self::default() });
        }
        let bad = || {
            Problem::usage(format!("`{}` is not a host name, an address or a URI", without_password(text)))
                .next("Write a target as HOST or ssh://USER@HOST:PORT, with commas or spaces between targets.")
        };
        let (transport, rest) = text.split_once("://").map_or((None, text), |(scheme, rest)| (Some(scheme), rest));
        let url = Url::parse(&format!("ssh://{rest}")).map_err(|_| bad())?;
        let host = match url.host() {
            Some(Host::Ipv6(address)) => address.to_string(),
            _ => url.host_str().unwrap_or_default().into(),
        };
        let is_ssh = transport.is_none_or(|name| name.eq_ignore_ascii_case("ssh"));
        let has_more = url.path().len() > 1 || url.query().or(url.fragment()).is_some();
        if is_ssh && (has_more || !is_host(&host) || text.contains(char::is_whitespace)) {
            return Err(bad());
        }
        let user = Some(decode(url.username())).filter(|user| !user.is_empty());
        let password = url.password().map(decode).map(Secret::new);
        let login = Login { user, port: url.port(), password, ..Login::default() };
        Ok(Self { transport: transport.map(str::to_lowercase), host, login })
    }
}

pub fn is_host(text: &str) -> bool {
    let is_name = text.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
    (is_name && !text.is_empty() && !text.starts_with('-')) || text.parse::<IpAddr>().is_ok()
}

/// The URI as it may be shown and recorded.
pub fn without_password(text: &str) -> String {
    let start = text.find("://").map_or(0, |at| at + 3);
    let login_end = text.rfind('@').filter(|&at| at >= start);
    let password = login_end.and_then(|end| Some((start + text[start..end].find(':')?, end)));
    password.map_or_else(|| text.into(), |(colon, end)| format!("{}{}", &text[..colon], &text[end..]))
}

fn decode(encoded: &str) -> String {
    let pair = format!("={}", encoded.replace('+', "%2B").replace('&', "%26"));
    url::form_urlencoded::parse(pair.as_bytes()).map(|(_, value)| value).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_part_is_read() {
        let Uri { transport, host, login } = Uri::parse("ssh://al%40corp:p+w&d@[::1]:2222").unwrap();
        assert_eq!((transport.as_deref(), &*host, login.port), (Some("ssh"), "::1", Some(2222)));
        assert_eq!((login.user.unwrap().as_str(), login.password.unwrap().expose()), ("al@corp", "p+w&d"));
        assert_eq!(without_password("ssh://al:pw@web1:22"), "ssh://al@web1:22");
    }

    #[test]
    fn what_is_no_host_is_refused() {
        for text in ["", "-oProxyCommand=x", "a;b", "a b", "a\tb", "web1:port", "web1/x", "web#1", "u:secret@", "é"] {
            assert!(!Uri::parse(text).unwrap_err().cause.contains("secret"));
        }
    }
}
