//! Seeded random queries, with values that the test fleet has and some that it lacks.

use fastrand::Rng;

struct Shape {
    entity: &'static str,
    /// Fields that can be projected, sorted and grouped.
    columns: &'static [&'static str],
    /// A field, its operators and its values, the last two split at `|`.
    tests: &'static [(&'static str, &'static str, &'static str)],
}

const TEXT: &str = "=|!=|~|!~";
const ORDER: &str = "=|!=|<|<=|>|>=";
const EQUAL: &str = "=|!=";
const NULL: &str = "is";
const NULLS: &str = "null|not null";
const FLAGS: &str = "true|false";
const ANY_VALUE: &str = r#"8|"8"|1|2.5|-1|"12"|"web"|"Debian"|true|false|"""#;
const NUMBER_OR_TEXT: &str = r#"8|"8"|1|2.5|-1|"12"|"db"|"""#;
const PATTERNS: &str = r#""8"|"^[0-2]$"|"(?i)^DEB"|"e"|"^$"|"true""#;
const CERTNAME: (&str, &str, &str) = ("certname", TEXT, r#""app001.lab.test"|"^db"|"00[1-4]"|"dmz""#);

const FACT_PATHS: [&str; 12] = [
    "facts.role",
    "facts.eight",
    "facts.patch_wave",
    "facts.is_virtual",
    "facts.no_value",
    "facts.code_version",
    "facts.os.name",
    "facts.os.release.major",
    "facts.os.absent",
    "facts.load_averages.1m",
    "facts.mixed_list",
    "trusted.extensions.pp_role",
];

const SHAPES: [Shape; 6] = [
    Shape {
        entity: "nodes",
        columns: &["certname", "latest_report_status", "catalog_environment", "latest_report_noop"],
        tests: &[
            CERTNAME,
            ("latest_report_status", TEXT, r#""failed"|"changed"|"^un""#),
            ("latest_report_status", "in", r#"["failed", "changed"]"#),
            ("latest_report_noop", EQUAL, FLAGS),
            ("catalog_environment", TEXT, r#""staging"|"o""#),
            ("report_timestamp", NULL, NULLS),
            ("catalog_timestamp", "<|>", r#""2020-01-01T00:00:00Z""#),
        ],
    },
    Shape { entity: "inventory", columns: &["certname", "environment"], tests: &[CERTNAME] },
    Shape {
        entity: "facts",
        columns: &["certname", "name", "environment"],
        tests: &[
            CERTNAME,
            ("name", TEXT, r#""eight"|"patch_wave"|"role"|"no_value""#),
            ("value", EQUAL, ANY_VALUE),
            ("value", ORDER, "0|2|0.25"),
            ("value", NULL, NULLS),
        ],
    },
    Shape {
        entity: "reports",
        columns: &["certname", "status", "configuration_version", "noop", "end_time"],
        tests: &[
            CERTNAME,
            ("status", TEXT, r#""failed"|"changed""#),
            ("latest_report?", "=", FLAGS),
            ("noop_pending", EQUAL, FLAGS),
            ("configuration_version", TEXT, r#""2.15.0"|"14""#),
            ("job_id", TEXT, r#""1""#),
        ],
    },
    Shape {
        entity: "events",
        columns: &["certname", "status", "resource_type", "line", "containing_class"],
        tests: &[
            CERTNAME,
            ("status", TEXT, r#""failure"|"noop"|"s$""#),
            ("latest_report?", "=", FLAGS),
            ("line", ORDER, "9|18"),
            ("message", "~|!~", r#""space"|"9100.*exit""#),
            ("new_value", EQUAL, r#""running"|"2.15.0""#),
            ("containment_path", TEXT, r#""Profile::Base"|"Geo""#),
        ],
    },
    Shape {
        entity: "resources",
        columns: &["certname", "type", "title", "line", "exported"],
        tests: &[
            CERTNAME,
            ("type", TEXT, r#""File"|"Class"|"^S""#),
            ("line", ORDER, "9|24"),
            ("file", NULL, NULLS),
            ("tag", TEXT, r#""Service"|"base""#),
            ("parameters.ensure", "=|!=|~|!~|<|>=", r#""running"|"2.14.0""#),
            ("parameters.dport", ORDER, r#"443|"443"|8000"#),
            ("parameters.enable", NULL, NULLS),
        ],
    },
];

fn pick<'a>(dice: &mut Rng, choices: &'a str) -> &'a str {
    let choices: Vec<&str> = choices.split('|').collect();
    choices[dice.usize(..choices.len())]
}

pub fn query(dice: &mut Rng) -> String {
    let shape = any_shape(dice);
    let entity = shape.entity;
    let filter = filter(dice, shape, 3);
    let mut columns = shape.columns.to_vec();
    dice.shuffle(&mut columns);
    columns.truncate(dice.usize(1..=2));
    let listed = columns.join(", ");
    match dice.u8(..3) {
        0 => format!("{entity}[count()] {{ {filter} }}"),
        1 => format!("{entity}[{listed}, count()] {{ {filter} group by {listed} }}"),
        _ => {
            let keys: Vec<String> =
                columns.iter().map(|column| format!("{column} {}", pick(dice, "asc|desc"))).collect();
            let keys = keys.join(", ");
            let limit = dice.u8(1..60);
            let offset = dice.u8(..4);
            format!("{entity}[{listed}] {{ {filter} order by {keys} limit {limit} offset {offset} }}")
        }
    }
}

/// Facts have the most rules of their own, so they get the most queries.
fn any_shape(dice: &mut Rng) -> &'static Shape {
    &SHAPES[if dice.u8(..4) == 0 { 1 } else { dice.usize(..SHAPES.len()) }]
}

fn filter(dice: &mut Rng, shape: &Shape, depth: u8) -> String {
    match if depth == 0 { 0 } else { dice.u8(..9) } {
        0..3 => test(dice, shape),
        3..5 => format!("!({} )", filter(dice, shape, depth - 1)),
        5..8 => {
            let left = filter(dice, shape, depth - 1);
            let right = filter(dice, shape, depth - 1);
            format!("({left} {} {right} )", pick(dice, "and|or"))
        }
        _ => {
            let other = any_shape(dice);
            format!("certname in {}[certname] {{ {} }}", other.entity, filter(dice, other, depth - 1))
        }
    }
}

fn test(dice: &mut Rng, shape: &Shape) -> String {
    let (field, operators, values) = if shape.entity == "inventory" && dice.u8(..8) > 0 {
        let kinds = [(EQUAL, ANY_VALUE), (ORDER, NUMBER_OR_TEXT), ("~|!~", PATTERNS), (NULL, NULLS)];
        let (operators, values) = kinds[dice.usize(..kinds.len())];
        (FACT_PATHS[dice.usize(..FACT_PATHS.len())], operators, values)
    } else {
        shape.tests[dice.usize(..shape.tests.len())]
    };
    format!("{field} {} {}", pick(dice, operators), pick(dice, values))
}
