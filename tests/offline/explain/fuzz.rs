//! Seeded nonsense must give a result or an error, never a panic.

use serde_json::{Map, Value};

use super::site::{Site, WEB};

fn nonsense(random: &mut fastrand::Rng, pieces: &[&str], longest: usize) -> String {
    (0..random.usize(..longest)).map(|_| pieces[random.usize(..pieces.len())]).collect()
}

#[test]
fn interpolation_and_dotted_keys_never_panic() {
    let pieces = [
        "%{",
        "%{",
        "}",
        "}",
        "%",
        "{",
        "lookup('",
        "alias('",
        "literal('",
        "scope(\"",
        "')",
        "\")",
        "'",
        "\"",
        ".",
        "::",
        " ",
        "facts",
        "os",
        "services",
        "trusted",
        "0",
        "-1",
        "k1",
        "k2",
        "é",
        "\n",
        "ENC[",
        "]",
        "%{lookup('k3')}",
        "%{facts.os}",
    ];
    let mut random = fastrand::Rng::with_seed(7);
    let data: Map<String, Value> =
        (0..4_000).map(|n| (format!("k{n}"), nonsense(&mut random, &pieces, 9).into())).collect();
    let site = Site::new().with_data(&Value::from(data.clone()).to_string());
    let mut classifier = std::sync::Arc::into_inner(site.classifier().unwrap()).unwrap();
    let node = site.subject(WEB);
    classifier.secrets = Some(regex::RegexSet::new(["7$"]).unwrap());
    let keys = data.iter().flat_map(|(key, text)| [key.as_str(), text.as_str().unwrap()]);
    let failures = keys.filter(|key| classifier.lookup(&node, key, None).is_err()).count();
    assert!(
        (100..7_000).contains(&failures),
        "{failures} of 8,000 failed, so the pieces no longer reach both outcomes"
    );
}

#[test]
fn manifests_never_panic() {
    let pieces = [
        "node ",
        "default ",
        "class ",
        "define ",
        "include ",
        "inherits ",
        "a ",
        "a::b ",
        "{ ",
        "} ",
        "{}",
        "(",
        ")",
        "()",
        "[",
        "]",
        "[]",
        ",",
        ".",
        "/",
        "/w/",
        "'",
        "'a'",
        "\"",
        "\"${a}\"",
        "\"$",
        "${",
        "$a ",
        "= ",
        "=> ",
        "lookup('a')",
        "lookup",
        "merge ",
        "hiera_include",
        "@(E)",
        "E",
        "\n",
        "#",
        "/*",
        "*/",
        "\\",
        "é",
        "node default { include a }",
        "class a { ",
    ];
    let site = Site::new().with_data("a: [b]");
    let node = site.subject(WEB);
    let mut random = fastrand::Rng::with_seed(7);
    let classify = |_| {
        site.home.write("production/manifests/site.pp", nonsense(&mut random, &pieces, 10));
        site.classifier().and_then(|classifier| classifier.intent(&node)).ok()
    };
    assert!((0..4_000).filter_map(classify).filter(|intent| !intent.classes.is_empty()).count() > 50);
}
