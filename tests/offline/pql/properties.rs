//! What must hold of any query and any text.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use pupdeck::pql::{self, Entity, Expr, Field, Literal, Op, Path, Query, Scope, parse, parse_checked, parse_filter};

use super::generated::cases;
use crate::support::seeded;

const PIECES: &str = r#"nodes|inventory|facts|.|"|'|\| |{|}|[|]|(|)|,|!|=|~|>| and | or | in | is |null|certname|match("|")|0|-|1.5e|é|🚀|count|order by |group by |limit |?|status|*|[0]|\u"#;

/// Up to `most` pieces of PQL and control characters, in any order.
fn noise(most: usize) -> impl Strategy<Value = String> {
    let pieces: Vec<&str> = PIECES.split('|').chain(["\n", "\0", "\x1b"]).collect();
    vec(select(pieces), 0..=most).prop_map(|pieces| pieces.concat())
}

fn field() -> impl Strategy<Value = Field> {
    let path = vec("[a-z][a-z0-9_ ./-]{0,5}", 1..4).prop_map(Path::keys);
    prop_oneof![select(&["certname", "value", "latest_report?"][..]).prop_map(Field::from), path.prop_map(Field::fact)]
}

/// A value that can be ordered.
fn literal() -> impl Strategy<Value = Literal> {
    prop_oneof![
        noise(4).prop_map(Literal::String),
        any::<i64>().prop_map(Literal::Integer),
        (prop::num::f64::NORMAL | prop::num::f64::POSITIVE | prop::num::f64::NEGATIVE).prop_map(Literal::Real),
    ]
}

fn filter() -> impl Strategy<Value = Expr> {
    let op = select(&[Op::Eq, Op::Ne, Op::Lt, Op::Le, Op::Gt, Op::Ge][..]);
    let test = prop_oneof![
        (field(), op, literal()).prop_map(|(field, op, value)| Expr::compare(field, op, value)),
        (field(), any::<bool>()).prop_map(|(field, flag)| Expr::equals(field, flag)),
        (field(), noise(4)).prop_map(|(field, pattern)| Expr::compare(field, Op::Matches, pattern)),
        (field(), vec(literal(), 0..4)).prop_map(|(field, values)| Expr::one_of(field, values)),
    ];
    test.prop_recursive(4, 24, 3, |inner| {
        prop_oneof![
            (inner.clone(), inner.clone()).prop_map(|(a, b)| a.and(b)),
            (inner.clone(), inner.clone()).prop_map(|(a, b)| a.or(b)),
            inner.clone().prop_map(|term| !term),
            inner.prop_map(|term| Expr::certname_in(Entity::Inventory, term)),
        ]
    })
}

proptest! {
    #![proptest_config(seeded::cases(2_000))]

    #[test]
    fn any_query_prints_as_text_that_reads_back_the_same(filter in filter(), limit in prop::option::of(1..100_u64)) {
        let query = Query { limit, ..Query::of(Entity::Nodes).and(filter) };
        prop_assert_eq!(parse(&query.to_string()), Ok(query));
    }

    #[test]
    fn no_key_or_value_can_leave_its_quotes(keys in [noise(4), noise(4)], value in noise(6)) {
        let path = Path::keys(keys);
        let test = Expr::equals(Field::fact(path.clone()), &value);
        let Ok(Expr::Compare { field, value: read, .. }) = parse_filter(&test.to_string()) else { panic!("{test}") };
        prop_assert_eq!(read.as_str(), Some(&*value));
        prop_assert_eq!(field.path == path, path.is_writable(), "{}", test);
    }

    #[test]
    fn no_change_to_a_query_makes_any_reader_panic(
        mut text in select(cases().accepted),
        place in any::<Index>(),
        length in select(&[0, 1, 5, 200][..]),
        replacement in noise(5),
    ) {
        let from = text.floor_char_boundary(place.index(text.len() + 1));
        text.replace_range(from..text.floor_char_boundary(from + length), &replacement);
        match parse_checked(&text) {
            Ok(query) => {
                prop_assert!(pql::advise(&query).iter().all(|advice| text.get(advice.span.range()).is_some()));
                prop_assert_eq!(parse(&query.to_string()), Ok(query));
            }
            Err(error) => prop_assert!(text.get(error.span.range()).is_some()),
        }
        prop_assert!(pql::highlight(&text).all(|(range, _)| text.get(range).is_some()));
        prop_assert!(text.get(pql::complete(&text, from).replace).is_some());
        let tail = &text[from..];
        prop_assert!(tail.get(pql::complete_scope(tail, tail.len()).replace).is_some());
        let _ = Scope::parse(tail).map(|scope| scope.fact_orderings());
        let _ = Path::parse(tail);
        let _ = parse_checked(&format!("nodes {{ certname ~ {} }}", pql::quote(tail)));
    }
}
