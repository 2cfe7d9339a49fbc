use expect_test::expect;
use serde_json::json;

use super::*;
use crate::snql;

const SCHEMA: Schema<'static> = Schema {
    kinds: &[Kind { prefix: "c", entity: "counters", time_column: "t", granularities: &[60] }],
    metric: "metric",
    value: "v",
    tags: "tags",
    numbered_values: false,
    scope: &[("sites", "site")],
};

fn context() -> Value {
    json!({
        "start": "1970-01-01", "end": "1970-01-02", "scope": { "sites": [1] }, "rollup": { "granularity": 60 },
        "indexer_mappings": { "c:a/b@none": "alias", "alias": 7, "env": 1, "os.name": 2, "c:a/loop@none": "c:a/loop@none" },
    })
}

/// `M` stands for a metric.
fn lower<'a>(arena: &'a Arena, text: &str) -> Result<Query<'a>> {
    let context = Box::leak(Box::new(context()));
    parse_query(arena, arena.text(&text.replace('M', "c:a/b@none")), context, &SCHEMA)
}

#[test]
fn formulas_mean_what_they_say() {
    let arena = Arena::default();
    for (text, value) in [
        ("sum(M) * 2.5 / 4", "sum(v) * 2.5 / 4.0"),
        ("1 - 2 - -max(`M`) * 3", "1.0 - 2.0 - negate(max(v)) * 3.0"),
        ("quantiles(0.5)(M)", "arrayElement(quantiles(0.5)(v), 1)"),
        (r#"f(1, x)(g(sum(M), 500, "s"))"#, "f(1.0, 'x')(g(sum(v), 500.0, 's'))"),
        ("sum(M) + min(M) - max(M)", "sum(v) + min(v) - max(v)"),
        (
            "sum(M){env:a} / sum(M)",
            "sumIf(v, and(equals(metric, 7), equals(tags[1], 'a'))) / sumIf(v, equals(metric, 7))",
        ),
        ("sum(M) + sum(M) by env - sum(M)", "`series 0` + `series 1` - `series 2`"),
    ] {
        let expected = snql::parse_expression(&arena, value).unwrap().transform_up(&arena, &mut |node| {
            Ok(if let Expr::Variable(name) = node { Some(Expr::Column(name)) } else { None })
        });
        assert_eq!(lower(&arena, text).unwrap().clauses.select[0].expr, expected.unwrap(), "{text}");
    }
}

#[test]
fn filters_are_conditions_on_tags() {
    let arena = Arena::default();
    for (filter, condition) in [
        (
            r#"env:a, !os.name:"b \"c\"" order:[x, "y"]"#,
            r#"tags[1] = 'a' AND tags[2] != 'b "c"' AND order IN ('x', 'y')"#,
        ),
        (
            "env:a OR env:b and (env:c or !env:[d])",
            "tags[1] = 'a' OR tags[1] = 'b' AND (tags[1] = 'c' OR tags[1] NOT IN ('d'))",
        ),
        (r#"env:a_b* AND !env:"/x y*""#, r"tags[1] LIKE 'a\_b%' AND tags[1] NOT LIKE '/x y%'"),
    ] {
        for text in [format!("sum(M){{{filter}}}"), format!("sum(M{{ {filter} }})")] {
            let last = lower(&arena, &text).unwrap().clauses.filter.pop();
            let expected = snql::parse_expression(&arena, arena.text(&format!("metric = 7 AND ({condition})")));
            assert_eq!(last, expected.ok(), "{text}");
        }
    }
}

#[test]
fn a_filter_and_a_grouping_reach_every_term() {
    let arena = Arena::default();
    let query = lower(&arena, "(sum(M) / max(M) by env){env:a} by (env)").unwrap();
    assert_eq!(query, lower(&arena, "sum(M){env:a} by env / max(M{env:a} by env)").unwrap());
    assert_eq!(query.clauses.group_by, [arena.subscript("tags", "1")]);
}

#[test]
fn mistakes_are_shown_in_place() {
    let (arena, context) = (Arena::default(), context());
    let describe = |text: &'static str| {
        let error = parse_query(&arena, text, &context, &SCHEMA).unwrap_err();
        let place = error.position(text).unwrap();
        format!("{}\n{} {error}\n", place.excerpt, place.marker)
    };
    let texts = [
        "sum(c:a/b@none",
        "sum(c:a/b@none){env}",
        "sum(c:a/b@none){env:*x}",
        "sum($variable)",
        "sum(`public.name`)",
        "sum(c:a/loop@none)",
        "c:a/b@none * 2",
        "1 + 2",
        "sum(c:a/b@none) by env / sum(c:a/b@none) by os.name",
    ];
    expect![[r#"
        sum(c:a/b@none
                      ^ expected `)` or `,`, found the end
        sum(c:a/b@none){env}
                           ^ expected `:`, found `}`
        sum(c:a/b@none){env:*x}
                            ^ expected a value, found `*`
        sum($variable)
            ^ expected a metric, a function or a number, found `$`
        sum(`public.name`)
             ^^^^^^^^^^^ a metric is `type:namespace/name@unit`, and this dataset has no such type; the choices are `c`
        sum(c:a/loop@none)
            ^^^^^^^^^^^^^ `indexer_mappings` has no number for this metric
        c:a/b@none * 2
        ^^^^^^^^^^ a metric needs an aggregate around it, such as `sum(...)`
        1 + 2
        ^^^^^ the query names no metric
        sum(c:a/b@none) by env / sum(c:a/b@none) by os.name
                                                    ^^^^^^^ the terms of a formula that have a `by` must all have the same
    "#]].assert_eq(&texts.map(describe).concat());
}

#[test]
fn size_is_bounded() {
    let check = || {
        let arena = Arena::default();
        for text in [
            "(".repeat(100_000),
            "f(".repeat(100_000),
            "sum(M){".to_owned() + &"(".repeat(100_000),
            "sum(M)".to_owned() + &" + 1".repeat(100_000),
        ] {
            assert!(lower(&arena, &text).unwrap_err().to_string().contains("deeper than the limit"));
        }
        let many = ["sum(M)"; MAX_METRICS + 1].join(" + ");
        assert_eq!(lower(&arena, &many).unwrap_err().to_string(), "a formula can have 50 metrics");
    };
    std::thread::Builder::new().stack_size(snql::STACK_BYTES / 2).spawn(check).unwrap().join().unwrap();
}

#[test]
fn no_text_panics() {
    let pieces: Vec<_> = "sum(|M|`|(|)|{|}|[|]|env|:|!|\"|\\|*|,| |-|/|by|OR|1|é|@|.".split('|').collect();
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..20_000 {
        let tail: String = (0..random.usize(..12)).map(|_| pieces[random.usize(..pieces.len())]).collect();
        let text = ["", "sum(M)", "sum(M){"][random.usize(..3)].to_owned() + &tail;
        if let Ok(query) = lower(&Arena::default(), &text) {
            assert_eq!(query.clauses.select[0].name, "aggregate_value", "{text}");
        }
    }
}
