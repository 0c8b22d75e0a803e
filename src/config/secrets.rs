//! The `[secrets]` settings.

use regex::{RegexSet, RegexSetBuilder};
use serde::Deserialize;

/// Whole words where a part of a word would also catch `bypass`, `tokenizer` or `secretary`.
const USUAL_PATTERNS: [&str; 10] = [
    "pass(word|wd|phrase)",
    "(^|[^a-z])(pass|pwd?|psk)$",
    "secret($|[^a])|secreta[^r]",
    "token($|[^i])",
    "credential",
    "(api|access|private|priv|auth|licen[cs]e|encryption|signing|master|shared|account|routing|integration|activation|gossip)[-_]?key",
    "(root|bind|admin|db)pw",
    "(require|db|admin|root|bind|auth|priv|store|key|user|smtp|ldap|sql)(pass|pwd)$|masterauth",
    "(^|[^a-z]|snmp|ro|rw|trap)community(6|[-_]?string)?$|webhook([-_]?ur[il])?$",
    "(authtok|tlspsk)$|erlang[-_]?cookie|keytab[-_]?(content|base64)",
];

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SecretSettings {
    patterns: Option<Patterns>,
    extra_patterns: Patterns,
}

impl SecretSettings {
    /// Matches the names of facts, parameters and keys whose values are masked.
    pub fn names(&self) -> Result<RegexSet, regex::Error> {
        let usual = || USUAL_PATTERNS.map(String::from).into();
        let base: Vec<String> = self.patterns.as_ref().map_or_else(usual, |patterns| patterns.0.clone());
        compile(base.iter().chain(&self.extra_patterns.0))
    }
}

/// Regular expressions that are known to compile.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(try_from = "Vec<String>")]
struct Patterns(Vec<String>);

impl TryFrom<Vec<String>> for Patterns {
    type Error = regex::Error;

    fn try_from(patterns: Vec<String>) -> Result<Self, Self::Error> {
        compile(&patterns)?;
        Ok(Self(patterns))
    }
}

fn compile<'a>(patterns: impl IntoIterator<Item = &'a String>) -> Result<RegexSet, regex::Error> {
    RegexSetBuilder::new(patterns).case_insensitive(true).build()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn usual_names_are_secret_and_lookalikes_are_not() {
        let names = SecretSettings::default().names().unwrap();
        for name in [
            "db_password",
            "API_KEY",
            "SecretAccessKey",
            "vault_token",
            "db_pass",
            "bindpw",
            "secrets",
            "requirepass",
            "snmp_community",
            "db_pwd",
            "slack_webhook",
            "ldap_default_authtok",
            "erlang_cookie",
            "keytab_content",
            "TLSPSK",
        ] {
            assert!(names.is_match(name), "{name}");
        }
        for name in [
            "bypass",
            "passenger_version",
            "tokenizer",
            "secretary",
            "sshrsakey",
            "key",
            "keyboard",
            "webhook_port",
            "community_repo",
            "ldap_default_authtok_type",
            "krb5_keytab",
            "tlspskfile",
        ] {
            assert!(!names.is_match(name), "{name}");
        }
    }

    #[test]
    fn patterns_replace_the_usual_ones_and_extra_patterns_add() {
        let names = |text| toml::from_str::<SecretSettings>(text).unwrap().names().unwrap();
        assert!(!names("patterns = ['pin']").is_match("password"));
        assert!(["password", "PIN"].iter().all(|name| names("extra_patterns = ['pin']").is_match(name)));
    }
}
