//! OpenSSH's host patterns: `*`, `?` and a leading `!`.

/// Whether some pattern matches and no negated one does.
pub fn list_matches<'a>(patterns: impl IntoIterator<Item = &'a str>, name: &str) -> bool {
    let mut found = false;
    for pattern in patterns {
        match pattern.strip_prefix('!') {
            Some(negated) if matches(negated, name) => return false,
            Some(_) => {}
            None => found = found || matches(pattern, name),
        }
    }
    found
}

/// Case matters. Only the last `*` is ever retried, so no pattern takes more than quadratic time.
pub fn matches(pattern: &str, name: &str) -> bool {
    let pattern = pattern.as_bytes();
    let name = name.as_bytes();
    let mut in_pattern = 0;
    let mut in_name = 0;
    let mut last_star = None;
    while in_name < name.len() {
        match (pattern.get(in_pattern), last_star) {
            (Some(b'*'), _) => {
                in_pattern += 1;
                last_star = Some((in_pattern, in_name));
            }
            (Some(&byte), _) if byte == b'?' || byte == name[in_name] => {
                in_pattern += 1;
                in_name += 1;
            }
            (_, Some((after_star, tried))) => {
                in_pattern = after_star;
                in_name = tried + 1;
                last_star = Some((after_star, in_name));
            }
            (_, None) => return false,
        }
    }
    pattern[in_pattern..].iter().all(|&byte| byte == b'*')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wildcards_cover_the_whole_name() {
        assert!(matches("*.example.com", "a.b.example.com"));
        assert!(matches("web??*", "web01"));
        assert!(matches("[web*]:2200", "[web1]:2200"));
        assert!(!matches("*.example.com", "a.example.com.evil.org"));
        assert!(!matches("web?", "web"));
        assert!(!matches(&"*a".repeat(60), &format!("{}b", "a".repeat(200))));
    }

    #[test]
    fn negation_wins_but_matches_nothing_by_itself() {
        assert!(!list_matches(["*", "!db*"], "db1"));
        assert!(list_matches(["!db*", "*"], "web1"));
        assert!(!list_matches(["!db*"], "web1"));
    }
}
