//! What the usual patterns find inside a text.

use std::ops::Range;

use proptest::prelude::*;
use regex::RegexSet;

use crate::config::secrets::SecretSettings;
use crate::text::secrets::{Hint, find, user_data};

/// With `«` and `»` around each range.
fn marked(text: &str, ranges: Vec<Range<usize>>) -> String {
    let mut marked = text.to_owned();
    for range in ranges.into_iter().rev() {
        marked.insert(range.end, '»');
        marked.insert(range.start, '«');
    }
    marked
}

fn assert_found(cases: &[&str]) {
    let names = SecretSettings::default().names().unwrap();
    let hint = Hint::new(&names);
    assert_eq!(hint.end_from("/etc/motd is 0644", 0), None);
    for expected in cases {
        let text = expected.replace(['«', '»'], "");
        assert_eq!(marked(&text, find(&text, &names)), *expected);
        for form in [&text, &serde_json::to_string(&text).unwrap()] {
            assert!(hint.end_from(form, 0).is_some() || text == *expected, "{form}");
        }
    }
}

#[test]
fn a_value_behind_a_secret_name_is_found() {
    assert_found(&[
        "PGPASSWORD=«hunter2» pg_dump app",
        "export VAULT_TOKEN='«a b»'; vault status",
        "[client]\r\nuser=root\r\npassword=«two words»\r\n",
        "-db.password = «old»\n+db.password = «néw»\n host = db",
        "  api_key: «abc def»\n  user: ada",
        r#"{"user":"ada","password":"«a\"b»","port":1}"#,
        "$conf['db_pass'] = '«x»';",
        "{ 'secret' => '«x»', token => «y», }",
        "mysql -uroot --password=«x» -e 'select 1'",
        "'agent --token «x» --verbose' returned 1",
        "keytool -storepass «changeit» -list",
        "GET https://h/a?user=ada&access_token=«x»&page=2",
        "Server=db;Uid=ada;Pwd=«x»;Database=app",
        "port 6379\nrequirepass «x»\nmasterauth «y»",
        "rocommunity «private» 10.0.0.0/8",
        "<server><password>«x»</password></server>",
        r#"<property name="password" value="«x»"/><add value='«y»' key='db.token'/><a name="user" value="ada"/>"#,
        "env:\n- name: DB_PASSWORD\n  value: «a b»\n- name: DB_USER\n  value: ada",
        "   - name: \"API_KEY\"\r\n-    value: '«old»'\r\n+    value: '«new»'",
        "ldap_default_authtok = «x»",
        "java -Djavax.net.ssl.keyStorePassword=«x» -jar app.jar",
    ]);
}

#[test]
fn a_secret_with_no_name_is_found_by_its_form() {
    assert_found(&[
        "a\n-----BEGIN OPENSSH PRIVATE KEY-----\n«b3Bl\nbnNz»\n-----END OPENSSH PRIVATE KEY-----\nb",
        "-----BEGIN PRIVATE KEY-----\n«cut short»",
        "@@ -9 +9 @@\n«-b3Bl\n+bnNz\n» -----END RSA PRIVATE KEY-----",
        "postgres://app:«x»@db/app",
        "root:$6$«salt$0123456789abcdefgh»:19000:0:::",
        "token ghp_«0123456789abcdefghij» was refused",
        "https://hooks.slack.com/services/«T0/B0/abc»",
        "curl -H 'Authorization: Bearer «x»' https://h",
        "curl -H \"X-Vault-Token: «x»\" https://h",
        "curl -fsS -u ada:«x» https://h",
        "/usr/bin/mysqldump -u root -p«x» app | gzip",
        "sshpass -p '«a b»' ssh h",
        "ldapsearch -x -D cn=admin -w «x»",
        "ipa-client-install --principal admin -w «x» -U",
        "mongo -u a -p «x» admin",
        "net ads join -U admin%«x»",
        "openssl pkcs12 -passin pass:«x» -in a",
        "echo 'root:«x»' | chpasswd",
        "echo '«a b»' | realm join -U admin ad.example.test",
        "echo -n «x» | /usr/bin/passwd --stdin ada",
        "htpasswd -cb /etc/htpasswd ada «x»",
        "rabbitmqctl -q add_user ada «x»",
        "CREATE USER a IDENTIFIED BY '«x»'",
        "define('DB_PASSWORD', '«x»');",
        "machine h login ada password «x»",
        "db:5432:app:ada:«x»\n",
    ]);
}

#[test]
fn what_only_speaks_of_secrets_is_left_alone() {
    assert_found(&[
        "PasswordAuthentication no\nPermitEmptyPasswords=no",
        "password requisite pam_pwquality.so retry=3",
        "passwd: files systemd",
        "%admin ALL=(ALL) NOPASSWD: ALL",
        "password_file=/etc/app/pw\ntokenTtl: 3600\npassword_encryption = scram-sha-256",
        "Could not fetch the token: connection refused",
        "Password expired",
        "/etc/passwd: Permission denied",
        "docker login --password-stdin registry",
        "psql --no-password app",
        "PGPASSWORD=$PGPASSWORD psql; TOKEN=$(cat /etc/token) run",
        "password: <%= @password %>",
        "if password == other",
        "PWD=/root",
        "- name: DB_PASSWORD_FILE\n  value: /run/db",
        "ipa-client-install -p admin; mongo --port 27017; net ads join -U admin",
        "mysql -u root -p app; mkdir -p /srv; ssh -p 22 h",
        "-----BEGIN CERTIFICATE-----\nMIIB\n-----END CERTIFICATE-----",
        "root:x:0:0:root:/root:/bin/bash",
        "fe80:0000:abcd:ef01:2345",
    ]);
}

#[test]
fn user_data_keeps_only_its_outline() {
    for expected in [
        "#!/bin/bash\nexport JOIN=«x»\necho «x | login»\n\n«bm90aGluZw==»\n",
        "#cloud-config\r\nusers:\r\n  - name: «ada»\r\n    - «x»\r\n",
    ] {
        let text = expected.replace(['«', '»'], "");
        assert_eq!(marked(&text, user_data::find(&text)), expected);
    }
}

proptest! {
    #![proptest_config(crate::seeded::cases(2_000))]

    #[test]
    fn ranges_are_in_order_and_on_whole_characters(
        text in r#"(password|token|--secret|mysql -p|[=:>< '"\\\né;&?-]|x){0,24}"#,
    ) {
        static NAMES: std::sync::LazyLock<RegexSet> = std::sync::LazyLock::new(|| SecretSettings::default().names().unwrap());
        let found = find(&text, &NAMES);
        prop_assert!(found.iter().all(|range| text.get(range.clone()).is_some()));
        prop_assert!(found.windows(2).all(|pair| pair[0].end < pair[1].start));
    }
}
