//! Values that have broken other tools, on a few healthy nodes of the test fleet.

use indexmap::IndexMap;
use jiff::tz::Offset;
use serde_json::json;

use super::{DemoNode, json};
use crate::source::snapshot::wire::{Json, ReportedResource, WireCatalog, WireEvent, WireReport};

/// `app001`
const ODD_VALUES: usize = 1;
/// `db001`
const THREE_ENVIRONMENTS: usize = 2;
/// `web012`
const LONG_REPORT: usize = 36;
/// `app012`
const MANY_PATHS: usize = 38;
/// `queue004`
const LONG_TITLE: usize = 39;

const ODD_FACTS: [(&str, &str); 18] = [
    ("dotted.key", r#""has a dot""#),
    ("slashed/key", r#"{"/dev/sda1":{"a.b":1}}"#),
    ("switched_off", "false"),
    ("eight", r#""8""#),
    ("no_value", "null"),
    ("twenty_digits", "12345678901234567890"),
    ("fraction", "0.25"),
    ("empty_map", "{}"),
    ("empty_list", "[]"),
    ("mixed_list", r#"[1,"two",{"three":3},[4]]"#),
    ("contact", r#""Zoë 東京 🦀""#),
    ("spreadsheet", r#""=SUM(A1:A9)""#),
    ("banner", r#""\u001b]0;owned\u0007\u001b[2Jline one\nline\ttwo""#),
    ("quotes", r#""say \"don't\" D:\\dir\\""#),
    ("shell", r#""$(touch /tmp/owned); `id`""#),
    ("root_password", r#""test-only-secret""#),
    ("backup", r#"{"target":"vault","secret_key":"test-only-nested-secret"}"#),
    ("licence", r#""ENC[PKCS7,dGVzdC1vbmx5]""#),
];

pub(super) fn add_facts(node: &DemoNode, values: &mut IndexMap<String, Json>) {
    match node.index {
        ODD_VALUES => values.extend(ODD_FACTS.map(|(name, text)| (name.to_owned(), json(text.into())))),
        THREE_ENVIRONMENTS => drop(values.insert("eight".into(), json("8".into()))),
        MANY_PATHS => {
            let map = |prefix: &str, value: &str| {
                let members: Vec<String> = (0..300).map(|number| format!(r#""{prefix}{number}":{value}"#)).collect();
                format!("{{{}}}", members.join(","))
            };
            values.insert("containers".into(), json(map("pod", &map("veth", "1"))));
        }
        _ => {}
    }
}

pub(super) fn alter_catalog(node: &DemoNode, catalog: &mut WireCatalog) {
    if node.index == THREE_ENVIRONMENTS {
        catalog.environment = Some("staging".into());
    }
}

pub(super) fn alter_latest_report(node: &DemoNode, report: &mut WireReport) {
    let time = format!("{}.123456789+05:30", Offset::constant(5).to_datetime(report.end_time) + HALF_HOUR);
    let line = |message: &str| {
        json!({"level": "notice", "source": "Puppet", "message": message, "tags": ["notice"], "time": time,
               "file": null, "line": null})
        .to_string()
    };
    let logs = |lines: Vec<String>| Some(json(format!("[{}]", lines.join(","))));
    match node.index {
        ODD_VALUES => report.logs = logs(vec![line("\x1b[2J\x1b]0;owned\x07東京\nsecond line"), line("=1+1")]),
        THREE_ENVIRONMENTS => report.environment = Some("development".into()),
        LONG_REPORT => {
            let template = line("step NUMBER");
            report.logs = logs((1..=50_000).map(|step| template.replace("NUMBER", &step.to_string())).collect());
        }
        LONG_TITLE => {
            report.status = Some("changed".into());
            report.resources.push(notification("long ".repeat(200_000), report));
        }
        _ => {}
    }
}

const HALF_HOUR: jiff::SignedDuration = jiff::SignedDuration::from_mins(30);

fn notification(title: String, report: &WireReport) -> ReportedResource {
    let event = WireEvent {
        status: "success".into(),
        timestamp: report.end_time,
        name: None,
        property: Some("message".into()),
        old_value: json!(["absent"]),
        new_value: json!({"length": title.len()}),
        message: None,
        corrective_change: None,
    };
    ReportedResource {
        resource_type: "Notify".into(),
        timestamp: report.end_time,
        skipped: false,
        file: None,
        line: None,
        containment_path: Some(vec!["Stage[main]".into(), "Main".into(), format!("Notify[{title}]")]),
        resource_title: title,
        corrective_change: None,
        events: vec![event],
    }
}
