//! The keywords that only OpenSSH follows. Each lets a login in, or restricts a connection, so none may be ignored.

use super::HostConfig;

/// These count if they differ from OpenSSH's default.
const SETTINGS: [&str; 14] = [
    "KnownHostsCommand",
    "VerifyHostKeyDNS",
    "CheckHostIP",
    "NoHostAuthenticationForLocalhost",
    "PKCS11Provider",
    "GSSAPIKeyExchange",
    "HostbasedAuthentication",
    "NumberOfPasswordPrompts",
    "RequiredRSASize",
    "BindAddress",
    "BindInterface",
    "ProxyUseFdpass",
    "RekeyLimit",
    "ChannelTimeout",
];

/// These count if they leave out one of OpenSSH's defaults. A server that needs an added one says so when dialled.
const ALGORITHM_LISTS: [&str; 4] =
    ["HostKeyAlgorithms", "CASignatureAlgorithms", "PubkeyAcceptedAlgorithms", "PubkeyAcceptedKeyTypes"];

pub fn keywords() -> impl Iterator<Item = &'static str> {
    SETTINGS.into_iter().chain(ALGORITHM_LISTS)
}

pub fn unfollowed(host: &HostConfig, defaults: &HostConfig) -> Option<&'static str> {
    let values = |keyword: &str| {
        let keyword = keyword.to_lowercase();
        (host.text(&keyword).unwrap_or_default(), defaults.text(&keyword).unwrap_or_default())
    };
    let differs = |keyword: &&str| {
        let (own, default) = values(keyword);
        own != default
    };
    let is_narrowed = |keyword: &&str| {
        let (own, default) = values(keyword);
        default.split(',').any(|algorithm| !own.split(',').any(|kept| kept == algorithm))
    };
    SETTINGS.into_iter().find(differs).or_else(|| ALGORITHM_LISTS.into_iter().find(is_narrowed))
}
