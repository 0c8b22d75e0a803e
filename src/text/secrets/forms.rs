//! Secrets that no name announces: their shape gives them away, or the program that is given them.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

/// In each, the groups that capture are the secret. `<WORD>` is a shell's word, and `<ARGUMENTS>` those of one command.
const FORMS: [&str; 26] = [
    // A key's body, up to its last line or the end of a text that was cut short.
    r"-----BEGIN (?:[A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?|OpenVPN Static key V1)-----\s*((?s:.*?))\s*(?:-----END |\z)",
    // The same in a diff that leaves out the first line.
    r"((?m:^[-+ ]?[A-Za-z0-9+/=]+\r?\n)+)[-+ ]?-----END [A-Z0-9 ]*PRIVATE KEY",
    r"Private-Lines: \d+\s+([A-Za-z0-9+/=\r\n]+)\nPrivate-MAC",
    // A password's hash, as in /etc/shadow.
    r"\$(?:[156y]|2[aby]|apr1|argon2id?)\$([A-Za-z0-9./=,+$]{16,})",
    // Tokens whose issuers mark them: GitHub, GitLab, Slack, Vault, npm, Stripe and age.
    r"\b(?:gh[pousr]_|github_pat_|glpat-|glrt-|xox[abeprs]-|hv[sb]\.|npm_|[sr]k_live_|AGE-SECRET-KEY-)([\w-]{16,})",
    r"\b(eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]+)",
    r"(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks|webhook\.office\.com/webhookb2)/([\w/@.-]+)",
    r#"(?i:authorization)["']?(?::| =>?) *["']?(?i:bearer|basic|token) +([^\s"']+)"#,
    r#"(?:-H|--header) +["'][\w-]*(?i:token|api-?key|secret)[\w-]*: *([^"']+)"#,
    r"\b(?:mysql|mariadb)[\w-]*<ARGUMENTS> -p<WORD>",
    r"\b(?:sshpass|mongo(?:sh|dump|restore|export|import)?|(?:docker|podman|helm registry) login)<ARGUMENTS> -p *<WORD>",
    r#"\bcurl<ARGUMENTS> (?:-u *|--user[ =])["']?[^\s:"']+:([^\s"']+)"#,
    r"\bldap(?:add|delete|modify|passwd|search|whoami)<ARGUMENTS> -w *<WORD>",
    r"\bipa-(?:client|replica)-install<ARGUMENTS> -w *<WORD>",
    r#"\b(?:net|smbclient|rpcclient|samba-tool)<ARGUMENTS> (?:-U *|--user[ =])["']?[^\s%"']+%([^\s"']+)"#,
    r"\bredis-cli<ARGUMENTS> -a +<WORD>",
    r"\bipmitool<ARGUMENTS> -P *<WORD>",
    r#" -pass(?:in|out|word)? +["']?pass:([^\s"']+)"#,
    r#"\becho +["']?[\w.-]+:([^\s"']+)["']? *\| *(?:sudo +)?\S*chpasswd"#,
    r"\becho +(?:-n +)?<WORD> *\| *(?:sudo +)?\S*(?:realm join|kinit|passwd --stdin)",
    r"\bhtpasswd +-[a-zA-Z]*b[a-zA-Z]* +/\S+ +\S+ +<WORD>",
    r"\brabbitmqctl<ARGUMENTS> (?:add_user|change_password|authenticate_user) +\S+ +<WORD>",
    r"(?i:\bidentified (?:with \w+ )?by|(?:\bwith|\bencrypted|\blogin) password) +'([^']+)'",
    r#"(?i:define)\( *["']\w*(?:PASSWORD|SECRET|_KEY|_SALT)["'] *, *<WORD>"#,
    // A line of .netrc, and one of .pgpass.
    r"\blogin +\S+ +password +(\S+)",
    r"(?m:^[-+]?[\w.*-]+:(?:\d{4,5}|\*):(?:<NAME>:[\w*-]+|[\w*-]+:<NAME>):(\S+)\r?$)",
];

/// Of bytes, because the classes of Unicode take long to compile and every delimiter here is ASCII.
static ANY_FORM: LazyLock<Regex> =
    LazyLock::new(|| RegexBuilder::new(&pattern()).unicode(false).build().expect("the patterns are valid"));

pub(super) fn pattern() -> String {
    let word = r#"(?:'([^']+)'|"([^"]+)"|([^\s"';|&]+))"#;
    // Unlike a part of an IPv6 address.
    let name = r"[\w-]*[g-zG-Z_*][\w-]*";
    FORMS.join("|").replace("<ARGUMENTS>", r"(?: +[^\s|;&]+)*?").replace("<WORD>", word).replace("<NAME>", name)
}

pub(super) fn find(text: &str) -> Vec<Range<usize>> {
    let secret = |form: regex::bytes::Captures| form.iter().skip(1).flatten().next().map(|secret| secret.range());
    ANY_FORM.captures_iter(text.as_bytes()).filter_map(secret).collect()
}
