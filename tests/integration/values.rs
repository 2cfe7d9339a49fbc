//! How each type is written in a result. Text is compared, since parsing would hide `1` for `1.0`.

use crate::fixtures::{API, DAY};

const WEB: (&str, &str) = ("web", "(page_views) SELECT count() AS n, {} AS v WHERE site_id = 1");
const SENTRY: (&str, &str) = ("events", "(events) SELECT count() AS n, {} AS v WHERE project_id = 1");

#[track_caller]
fn check((dataset, template): (&str, &str), cases: &[(&str, &str)]) {
    for (expression, expected) in cases {
        let response = API.query(dataset, &format!("MATCH {} AND {DAY}", template.replace("{}", expression)));
        let text = response.expect(200).text();
        let value = text.split_once(r#""v":"#).and_then(|(_, rest)| rest.split_once(r#"}],"meta""#)).unwrap().0;
        // ClickHouse's own spaces between items are of no account.
        assert_eq!(value.replace(", ", ","), *expected, "{expression}");
    }
}

#[test]
fn integers_are_never_quoted() {
    check(
        WEB,
        &[
            ("toUInt8(7)", "7"),
            ("toUInt64('18446744073709551615')", "18446744073709551615"),
            ("toInt64('-9223372036854775808')", "-9223372036854775808"),
            ("toUInt128('340282366920938463463374607431768211455')", "340282366920938463463374607431768211455"),
            ("array(toUInt64(1), toUInt64(2))", "[1,2]"),
        ],
    );
}

#[test]
fn floats_always_look_like_floats() {
    check(
        WEB,
        &[
            ("toFloat64(1)", "1.0"),
            ("toFloat32(-2)", "-2.0"),
            ("0.25", "0.25"),
            ("1e100", "1e100"),
            ("toNullable(toFloat64(3))", "3.0"),
            ("array(1.0, 2.5, null)", "[1.0,2.5,null]"),
            ("array(array(1.0), array())", "[[1.0],[]]"),
            ("tuple(1, 1.0, '1')", r#"[1,1.0,"1"]"#),
            ("map('b', 1.0, 'a', 0.5)", r#"{"b":1.0,"a":0.5}"#),
            ("CAST(tuple(1, 2), 'Tuple(a UInt8, b Float64)')", "[1,2.0]"),
        ],
    );
}

#[test]
fn only_sentrys_datasets_get_bare_nan_and_infinity() {
    let cases = [
        ("divide(0, 0)", "NaN", "null"),
        ("divide(1, 0)", "Infinity", "null"),
        ("divide(-1, 0)", "-Infinity", "null"),
        ("array(divide(0, 0), 1)", "[NaN,1.0]", "[null,1.0]"),
        ("map('a', divide(1, 0))", r#"{"a":Infinity}"#, r#"{"a":null}"#),
        ("tuple('nan', divide(0, 0))", r#"["nan",NaN]"#, r#"["nan",null]"#),
    ];
    check(SENTRY, &cases.map(|(expression, bare, _)| (expression, bare)));
    check(WEB, &cases.map(|(expression, _, valid)| (expression, valid)));
}

#[test]
fn times_are_iso_with_an_offset() {
    check(
        WEB,
        &[
            ("min(timestamp)", r#""2024-01-02T03:04:05+00:00""#),
            ("toNullable(min(timestamp))", r#""2024-01-02T03:04:05+00:00""#),
            ("toTimeZone(min(timestamp), 'Asia/Tokyo')", r#""2024-01-02T03:04:05+00:00""#),
            ("toDateTime64('2024-01-02 03:04:05.12', 3)", r#""2024-01-02T03:04:05.120000+00:00""#),
            ("toDateTime64('2024-01-02 03:04:05.123456789', 9)", r#""2024-01-02T03:04:05.123456+00:00""#),
            ("toDateTime64('2024-01-02 03:04:05', 3)", r#""2024-01-02T03:04:05+00:00""#),
            ("toDate(min(timestamp))", r#""2024-01-02T00:00:00+00:00""#),
            ("toDate32(min(timestamp))", r#""2024-01-02""#),
        ],
    );
}

#[test]
fn times_in_containers_have_a_space_and_no_offset() {
    check(
        WEB,
        &[
            ("array(min(timestamp))", r#"["2024-01-02 03:04:05"]"#),
            ("array(toDateTime64('2024-01-02 03:04:05.12', 3))", r#"["2024-01-02 03:04:05.120"]"#),
            ("tuple(toDate(min(timestamp)), min(timestamp))", r#"["2024-01-02","2024-01-02 03:04:05"]"#),
            ("map('T', min(timestamp))", r#"{"T":"2024-01-02 03:04:05"}"#),
        ],
    );
}

#[test]
fn other_types_are_as_clickhouse_writes_them() {
    check(
        WEB,
        &[
            ("any(visitor)", r#""00000000-0000-4000-8000-00000000000a""#),
            ("any(referrer)", "null"),
            ("any(country)", r#""unknown""#),
            (r#"'é/"\\'"#, r#""é/\"\\""#),
            ("unhex('61ff')", "\"a\u{fffd}\""),
            ("toFixedString('ab', 2)", r#""ab""#),
            ("toIPv4('192.0.2.1')", r#""192.0.2.1""#),
            ("toIPv6('2001:db8::1')", r#""2001:db8::1""#),
            ("toDecimal64('1.25', 2)", "1.25"),
            (r"CAST('a', 'Enum8(\'a\' = 1)')", r#""a""#),
            ("toBool(1)", "true"),
            ("equals(count(), 4)", "1"),
            ("map(1, 'a')", r#"{"1":"a"}"#),
        ],
    );
}
