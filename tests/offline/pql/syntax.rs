use pupdeck::pql::{self, Expr, Literal, Path, Scope, parse, parse_checked, parse_filter};
use pupdeck::problem::Problem;

use super::generated::cases;

#[test]
fn every_form_prints_as_text_that_reads_back_the_same() {
    for text in cases().accepted {
        let query = parse_checked(&text).unwrap_or_else(|error| panic!("{error}"));
        assert_eq!(parse(&query.to_string()).as_ref(), Ok(&query), "{text}");
    }
}

#[test]
fn a_refusal_points_at_the_fault_and_says_what_to_write() {
    for [text, fault, advice] in cases().refused {
        let error = parse_checked(&text).expect_err(&text);
        assert_eq!(text[error.span.range()], fault, "{error}");
        let said = Problem::from(error).to_string();
        assert!(said.contains(&advice), "{said}");
    }
}

#[test]
fn an_error_shows_its_line_with_a_mark() {
    let error = parse_checked("nodes {\n  certname = \"山\" and oops = 1 }").unwrap_err();
    let shown = "bad PQL at line 2, column 22: nodes has no field `oops`\n    \
        certname = \"山\" and oops = 1 }\n                        ^^^^";
    assert_eq!(error.to_string(), shown);
}

#[test]
fn not_binds_tightest_and_or_loosest() {
    let printed = parse_filter("! a = 1 and b = 2 or c = 3 and (d = 4 or e = 5)").unwrap().to_string();
    assert_eq!(printed, "(!(a = 1) and b = 2) or (c = 3 and (d = 4 or e = 5))");
}

#[test]
fn strings_decode_as_puppetdb_decodes_them() {
    let value = |text: &str| match parse_filter(&format!("a = {text}")).unwrap() {
        Expr::Compare { value: Literal::String(value), .. } => value,
        other => panic!("{other}"),
    };
    assert_eq!(value(r#""\ud83d\ude80 \\ \"""#), "🚀 \\ \"");
    assert_eq!(value("\"raw\nline\\t\""), "raw\nline\t");
    assert_eq!(value(r"'it\'s \d \\'"), r"it's \d \\");
}

#[test]
fn every_start_of_a_query_is_unfinished_not_wrong() {
    let text =
        r#"inventory[certname, facts.os.name] { facts.role = "web" and certname in nodes[certname] { limit 3 } }"#;
    for end in 0..text.len() {
        assert!(parse(&text[..end]).unwrap_err().unfinished, "{}", &text[..end]);
    }
    assert!(!parse("nodes { = 1").unwrap_err().unfinished);
}

#[test]
fn a_long_chain_is_printed_in_short_groups() {
    let chain = Expr::any((0..500).map(|number| Expr::equals("line", number))).unwrap();
    let printed = chain.to_string();
    let mut open = vec![0];
    for word in printed.replace('(', "( ").replace(')', " )").split(' ') {
        match word {
            "(" => open.push(0),
            ")" => assert!(open.pop().unwrap() < 6),
            "or" => *open.last_mut().unwrap() += 1,
            _ => {}
        }
    }
    assert!(open[0] < 6);
    assert_eq!(parse_filter(&printed), Ok(chain));
}

#[test]
fn the_limits_leave_room_for_a_whole_fleet() {
    let names = (0..100_000).map(|number| format!("web{number:06}.a-long-datacenter-name.production.example.com"));
    let query = Scope::of_names(names).certnames();
    assert!(parse_checked(&query.to_string()) == Ok(query));

    for opener in ["(", "!", "a in nodes[a] { ", "nodes { "] {
        let error = parse_filter(&opener.repeat(100_000)).unwrap_err();
        assert_eq!(error.message, "the query nests deeper than the limit of 64 levels");
    }
    assert!(parse_filter(&format!("a = {}", "[".repeat(100_000))).unwrap_err().message.contains("nests deeper"));
    assert!(parse(&" ".repeat(pql::MAX_LENGTH + 1)).unwrap_err().message.contains("longer than the limit"));
}

#[test]
fn paths_are_quoted_where_they_must_be() {
    for text in ["os.name", "mountpoints./boot.size", "\"a.b\".c", "\"a b[3]\"", "models[0]", "match(\"e.*\").mtu"] {
        assert_eq!(Path::parse(text).unwrap().to_string(), text);
    }
    assert_eq!(Path::parse(" facts.os.\"name\" ").unwrap(), Path::keys(["os", "name"]));
    assert!(Path::parse("os..name").unwrap_err().cause.contains("a key is missing"));
}

#[test]
fn traps_that_the_server_accepts_get_advice() {
    let chain = (0..13).map(|wave| format!("facts.wave = {wave}")).collect::<Vec<_>>().join(" or ");
    let traps = [
        ("inventory { facts.serial is null }", "!(certname in inventory[certname] { facts.serial is not null })"),
        ("inventory { facts.serial !~ \"x\" }", "drop nodes that lack the fact"),
        ("inventory { !(facts.wave > 1) }", "drop nodes that lack the fact"),
        ("inventory { facts.os.release.major > \"8\" }", "compare as text"),
        ("inventory { facts.owner ~ '\\bAnn' }", "\\y"),
        ("inventory[max(facts.wave )] {}", "facts[max(value)]"),
        (&format!("inventory {{ {chain} }}"), "name = \"wave\" and value in [...]"),
        ("nodes { latest_report_status != \"failed\" }", "or latest_report_status is null"),
        ("nodes { deactivated is not null }", "node_state = \"inactive\""),
        ("events { nodes { node_state = \"any\" } }", "in the whole query"),
        ("fact_paths { path ~> [\"^os$\"] }", "cover whole keys"),
        ("fact_contents { value = 1 }", "slow across a fleet"),
    ];
    for (text, wanted) in traps {
        let advice = pql::advise(&parse_checked(text).unwrap());
        assert!(advice.len() == 1 && advice[0].text.contains(wanted), "{text}: {advice:?}");
    }
    let sound = "nodes { latest_report_status != \"failed\" or latest_report_status is null }";
    assert_eq!(pql::advise(&parse_checked(sound).unwrap()), []);
}
