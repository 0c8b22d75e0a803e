//! What must hold of any target's URI.

use proptest::prelude::*;

use super::uri::{Uri, is_host, without_password};

fn encoded(text: &str) -> String {
    text.bytes().map(|byte| format!("%{byte:02X}")).collect()
}

proptest! {
    #![proptest_config(crate::seeded::cases(1_000))]

    #[test]
    fn each_part_comes_back_and_the_password_can_be_left_out(
        user in "[ -~é]{1,8}",
        password in "[ -~é]{1,8}",
        host in "[a-z][a-z0-9-]{0,6}(\\.[a-z]{1,4})?",
        port in 1..=u16::MAX,
    ) {
        let text = format!("ssh://{}:{}@{host}:{port}", encoded(&user), encoded(&password));
        prop_assert_eq!(without_password(&text), format!("ssh://{}@{host}:{port}", encoded(&user)));
        let uri = Uri::parse(&text).unwrap();
        prop_assert_eq!((uri.host, uri.login.port, uri.login.user), (host, Some(port), Some(user)));
        prop_assert_eq!(uri.login.password.map(|secret| secret.expose().to_owned()), Some(password));
    }

    #[test]
    fn any_text_gives_a_plain_host_or_a_refusal_without_its_password(
        rest in r"(web1|22|::1|[-:@/#?%\[\] é;$]){0,6}",
    ) {
        match Uri::parse(&format!("ssh://al:hunter2@{rest}")) {
            Ok(uri) => prop_assert!(is_host(&uri.host)),
            Err(problem) => prop_assert!(!problem.to_string().contains("hunter2")),
        }
    }
}
