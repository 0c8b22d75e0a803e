//! Any nonsense in Hiera's data or in a manifest gives a result or an error, never a panic.

use std::cell::Cell;
use std::sync::Arc;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Map, Value};

use super::site::{Site, WEB};
use crate::support::seeded;

const HIERA_PIECES: &str = "%{|%{|}|}|%|{|lookup('|alias('|literal('|scope(\"|')|\")|'|\"|.|::| |facts|os|services|\
                            trusted|0|-1|k1|k2|é|\n|ENC[|]|%{lookup('k3')}|%{facts.os}";
const MANIFEST_PIECES: &str = "node |default |class |define |include |inherits |a |a::b |{ |} |{}|(|)|()|[|]|[]|,|.|/|\
                               /w/|'|'a'|\"|\"${a}\"|\"$|${|$a |= |=> |lookup('a')|lookup|merge |hiera_include|@(E)|E|\
                               \n|#|/*|*/|\\|é|node default { include a }|class a { |if |else |case |? |: |+ |in |\
                               include a\n|include a\n|$a = [a]\n|include $a\n|$a.each |@@|<<|-> |1 ";

/// Fewer than `limit` of the pieces, which have `|` between them.
fn nonsense(pieces: &'static str, limit: usize) -> impl Strategy<Value = String> {
    vec(select(Vec::from_iter(pieces.split('|'))), 0..limit).prop_map(|pieces| pieces.concat())
}

#[test]
fn interpolation_and_dotted_keys_never_panic() {
    let failures = Cell::new(0);
    proptest!(seeded::cases(40), |(texts in vec(nonsense(HIERA_PIECES, 9), 100))| {
        let keys = (0..).map(|number| format!("k{number}"));
        let data: Map<String, Value> = keys.zip(texts.iter().cloned().map(Value::from)).collect();
        let site = Site::new().with_data(&Value::from(data.clone()).to_string());
        let mut classifier = Arc::into_inner(site.classifier().unwrap()).unwrap();
        classifier.secrets = Some(regex::RegexSet::new(["7$"]).unwrap());
        let node = site.subject(WEB);
        let failed = data.keys().chain(&texts).filter(|key| classifier.lookup(&node, key, None).is_err());
        failures.set(failures.get() + failed.count());
    });
    let failures = failures.get();
    assert!((100..7_000).contains(&failures), "{failures} of 8,000 failed, so the pieces miss one outcome");
}

#[test]
fn manifests_never_panic() {
    let site = Site::new().with_data("a: [b]");
    let node = site.subject(WEB);
    let with_classes = Cell::new(0);
    proptest!(seeded::cases(4_000), |(manifest in nonsense(MANIFEST_PIECES, 10))| {
        site.home.write("production/manifests/site.pp", manifest);
        let intent = site.classifier().and_then(|classifier| classifier.intent(&node));
        if intent.is_ok_and(|intent| !intent.classes.is_empty()) {
            with_classes.set(with_classes.get() + 1);
        }
    });
    assert!(with_classes.get() > 20, "only {} gave a class", with_classes.get());
}
