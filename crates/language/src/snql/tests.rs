use expect_test::{Expect, expect};

use super::*;
use crate::{Literal, Source};

fn parse<'a>(arena: &'a Arena, text: &'a str) -> Expr<'a> {
    parse_expression(arena, text).unwrap_or_else(|error| panic!("{text}: {error}"))
}

fn check_errors(texts: &[&str], expected: &Expect) {
    let describe = |text: &&str| {
        let error = parse_query(&Arena::default(), text).unwrap_err();
        let place = error.position(text).unwrap();
        format!("{}\n{} {error}\n", place.excerpt, place.marker)
    };
    expected.assert_eq(&texts.iter().map(describe).collect::<String>());
}

#[test]
fn operators_are_calls() {
    let arena = Arena::default();
    for (infix, calls) in [
        ("a + b * 2 - -1", "minus(plus(a, multiply(b, 2)), -1)"),
        ("(a + b) / c / d", "divide(divide(plus(a, b), c), d)"),
        ("a = 1 OR b != 2 and c <= 3", "or(equals(a, 1), and(notEquals(b, 2), lessOrEquals(c, 3)))"),
        ("((a + 1) > 2 OR b IS NULL) AND c is not null", "and(or(greater(plus(a, 1), 2), isNull(b)), isNotNull(c))"),
        ("a IN (1, 2) AND b not in ('x')", "and(in(a, tuple(1, 2)), notIn(b, tuple('x')))"),
        ("a NOT LIKE 'x%'", "notLike(a, 'x%')"),
        ("f(a) AS x + 1", "plus(f(a) AS x, 1)"),
    ] {
        assert_eq!(parse(&arena, infix), parse(&arena, calls), "{infix}");
    }
}

#[test]
fn literals() {
    let arena = Arena::default();
    for (text, expected) in [
        ("18446744073709551615", Literal::Int(u64::MAX.into())),
        ("1e+3", Literal::Float(crate::Real(1000.0))),
        ("NULL", Literal::Null),
        ("False", Literal::Bool(false)),
        (r"'it\'s \\ \n \101 \%'", Literal::String("it's \\ \n A \\%")),
        ("toDateTime('1970-01-01T03:00:01.9+02:00')", Literal::DateTime(3601)),
    ] {
        assert_eq!(parse(&arena, text), Expr::Literal(expected), "{text}");
    }
    assert_eq!(parse(&arena, "nullable/x"), Expr::Column("nullable/x"));
}

#[test]
fn clauses_in_any_case() {
    let arena = Arena::default();
    let text = "match (e sample 0.5) select count(), offset as o by tags[a] array join x \
                where a = 1 having b > 2 order by offset, b desc limit 1 by a limit 5 offset 6 \
                granularity 60 totals true;";
    let Query { source, clauses } = parse_query(&arena, text).unwrap();
    assert!(matches!(source, Source::Entity(table) if table.sample == Some(0.5)));
    let names: Vec<_> = clauses.select.iter().map(|output| output.name).collect();
    assert_eq!(names, ["tags[a]", "count()", "o"]);
    let directions: Vec<_> = clauses.order_by.iter().map(|order| order.descending).collect();
    assert_eq!(directions, [false, true]);
    assert_eq!(clauses.limit_by.unwrap().limit, 1);
    assert_eq!((clauses.limit, clauses.offset, clauses.granularity), (Some(5), 6, Some(60)));
    assert!(clauses.totals);
}

#[test]
fn mistakes_are_shown_in_place() {
    check_errors(
        &[
            "SELECT a FROM e",
            "MATCH (e) SELECT *",
            "MATCH (e) SELECT a, WHERE a = 1",
            "MATCH (e) SELECT a WHER a = 1",
            "MATCH (e) SELECT a WHERE a = 1 BY a",
            "MATCH (e) SELECT a WHERE a BETWEEN 1 AND 2",
            "MATCH (e) SELECT a WHERE has(a, 1) AND b = 2",
            "MATCH (e) SELECT countIf(a > 1)",
            "MATCH (e) SELECT f(a, g(b)",
            "MATCH (e) SELECT a WHERE a = \"x\"",
            "MATCH (e) SELECT a WHERE a = 'x",
            r"MATCH (e) SELECT a WHERE a = '\d'",
            "MATCH (e) SELECT tags['a']",
            "MATCH (e) SELECT a WHERE t > toDateTime('noon')",
            "MATCH (e SAMPLE 1000) SELECT a",
            "MATCH (e) SELECT a LIMIT -1",
        ],
        &expect![[r#"
            SELECT a FROM e
            ^^^^^^ expected MATCH, found `SELECT`; clauses come in this order: MATCH, SELECT, BY, ARRAY JOIN, WHERE, HAVING, ORDER BY, LIMIT n BY, LIMIT, OFFSET, GRANULARITY, TOTALS, and on the outermost query TIMEZONE, FILL
            MATCH (e) SELECT *
                             ^ expected an expression, found `*`; there is no `*`: name the columns, and count rows with `count()`
            MATCH (e) SELECT a, WHERE a = 1
                                ^^^^^ expected an expression, found `WHERE`
            MATCH (e) SELECT a WHER a = 1
                               ^^^^ expected `,`, ARRAY JOIN, BY, FILL, GRANULARITY, HAVING, LIMIT, OFFSET, ORDER BY, TIMEZONE, TOTALS, WHERE or the end, found `WHER`; did you mean `WHERE`?
            MATCH (e) SELECT a WHERE a = 1 BY a
                                           ^^ expected FILL, GRANULARITY, HAVING, LIMIT, OFFSET, ORDER BY, TIMEZONE, TOTALS or the end, found `BY`; clauses come in this order: MATCH, SELECT, BY, ARRAY JOIN, WHERE, HAVING, ORDER BY, LIMIT n BY, LIMIT, OFFSET, GRANULARITY, TOTALS, and on the outermost query TIMEZONE, FILL
            MATCH (e) SELECT a WHERE a BETWEEN 1 AND 2
                                       ^^^^^^^ expected FILL, GRANULARITY, HAVING, LIMIT, OFFSET, ORDER BY, TIMEZONE, TOTALS or the end, found `BETWEEN`; there is no BETWEEN: write `x >= a AND x < b`
            MATCH (e) SELECT a WHERE has(a, 1) AND b = 2
                                     ^^^^^^^^^ a condition needs an operator; to test that something is true, add `= 1`
            MATCH (e) SELECT countIf(a > 1)
                                       ^ `>` can stand only in WHERE and HAVING; here, call the function `greater(...)`
            MATCH (e) SELECT f(a, g(b)
                                      ^ expected `)` or `,`, found the end
            MATCH (e) SELECT a WHERE a = "x"
                                         ^ expected an expression, found `"`; strings take single quotes
            MATCH (e) SELECT a WHERE a = 'x
                                           ^ expected the string's closing quote, found the end
            MATCH (e) SELECT a WHERE a = '\d'
                                          ^^ `\d` is not an escape; for a backslash, write `\\d`
            MATCH (e) SELECT tags['a']
                                  ^^^ a key in brackets has no quotes, only letters, digits and `_ . : -`; for any other key, write `arrayElement(tags.value, indexOf(tags.key, '...'))`
            MATCH (e) SELECT a WHERE t > toDateTime('noon')
                                                     ^^^^ 'noon' is not a date and time; write it like '2024-01-02T03:04:05'
            MATCH (e SAMPLE 1000) SELECT a
                            ^^^^ SAMPLE takes a positive number with a decimal point; write a share like `0.1`, or a row count like `1000.0`
            MATCH (e) SELECT a LIMIT -1
                                     ^^ LIMIT takes a whole number from 0 to 9223372036854775807
        "#]],
    );
}

#[test]
fn depth_is_bounded_and_width_is_not() {
    let thread = std::thread::Builder::new().stack_size(STACK_BYTES / 2);
    thread.spawn(check_depth_and_width).unwrap().join().unwrap();
}

fn check_depth_and_width() {
    let arena = Arena::default();
    let nested = |open: &str, close: &str, n| format!("{}a{}", open.repeat(n), close.repeat(n));
    for (open, close) in [("f(", ")"), ("(", ")"), ("1 + ", ""), ("(`x`) -> ", ""), ("f(a['], ", ")")] {
        assert!(parse_expression(&arena, &nested(open, close, 100_000)).is_err(), "{open}");
    }
    let error = parse_query(&arena, &"MATCH { ".repeat(100_000)).unwrap_err();
    assert!(error.to_string().contains("nests deeper than the limit of 200"));
    parse(&arena, &nested("f(", ")", MAX_DEPTH - 1));
    let wide = nested("a = 1 OR ", "", 100_000) + " = 1";
    assert_eq!(parse(&arena, &wide).children().count(), 100_001);
}

#[test]
fn no_text_panics() {
    let pieces: Vec<_> = "MATCH|(e)|SELECT|WHERE|BY|AS|IN|AND|LIMIT|(|)|{|}|[|]|`|'|\\|,| |-|->|=|\
                          1|1e999|é|a|f(|toDateTime(|\\1|\n|:|;|-[|]->"
        .split('|')
        .collect();
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..20_000 {
        let tail = (0..random.usize(..12)).map(|_| pieces[random.usize(..pieces.len())]);
        let text = "MATCH (e) SELECT ".to_owned() + &tail.collect::<String>();
        if let Err(error) = parse_query(&Arena::default(), &text) {
            assert!(error.position(&text).is_some(), "{text:?} has no place for: {error}");
        }
    }
}
