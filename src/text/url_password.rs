//! Passwords inside URLs, as in `postgres://app:hunter2@db/app`, wherever in a text they stand.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

/// What stands in a password's place.
pub const HIDDEN: &str = "[redacted]";

/// A password may hold `@` or `/`, since people do not encode them. A long user with no password is a token.
static LOGIN: LazyLock<Regex> = LazyLock::new(|| {
    let password = r#"[\w+.-]://[^\s/:@'"\[]*(?:@[\w.-]+)?:(?<password>[^\s/]+|[^\s@]+)@"#;
    let token = r"(?i:https?)://(?<token>[\w-]{20,}|\[redacted\])@";
    Regex::new(&format!("{password}|{token}")).expect("the pattern is valid")
});

/// A port and what follows it, or a shell's variable, which is no secret itself.
static NO_PASSWORD: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"^[0-9]{1,5}[/?#,'"]|^['"]*\$(\{\w+\}|[A-Z_][A-Z0-9_]*|\(.*\))['"]*$"#).expect("the pattern is valid")
});

/// Where the passwords are, in order.
pub fn find(text: &str) -> Vec<Range<usize>> {
    // Most texts hold no URL, and need not pay for compiling the patterns.
    if !text.contains("://") {
        return Vec::new();
    }
    let found = LOGIN.captures_iter(text).filter_map(|login| login.name("password").or(login.name("token")));
    found.filter(|password| !NO_PASSWORD.is_match(password.as_str())).map(|password| password.range()).collect()
}

pub fn hide(text: &str) -> String {
    let mut hidden = text.to_owned();
    for password in find(text).into_iter().rev() {
        hidden.replace_range(password, HIDDEN);
    }
    hidden
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_is_hidden_and_the_rest_stays() {
        let cases = [
            ("curl https://ada:hunter2@h/a@b", "curl https://ada:[redacted]@h/a@b"),
            ("psql 'postgres://app:p@ss:w@db:5432/x'", "psql 'postgres://app:[redacted]@db:5432/x'"),
            ("redis://:ab/cd@h amqp://u:1234@h", "redis://:[redacted]@h amqp://u:[redacted]@h"),
            ("http://u:a@h,http://v:b@i", "http://u:[redacted]@h,http://v:[redacted]@i"),
            ("smtp://ada@example.com:pw@mail", "smtp://ada@example.com:[redacted]@mail"),
            ("git clone https://ghp_0123456789abcdefghij@h/r", "git clone https://[redacted]@h/r"),
        ];
        for (text, expected) in cases {
            assert_eq!(hide(text), expected);
            assert_eq!(hide(expected), expected);
        }
    }

    #[test]
    fn lookalikes_are_left_alone() {
        for text in [
            "ssh://deploy@h:22",
            "ssh://git@h:22/repo@v1",
            "http://h:8080/users/a@b",
            "http://[::1]:80/@x",
            r#"{"url":"http://h:80","mail":"a@b"}"#,
            "curl https://ada:$PASSWORD@h https://ada:${pw}@h",
            "scp a user@h:/tmp",
        ] {
            assert_eq!(hide(text), text);
        }
    }
}
