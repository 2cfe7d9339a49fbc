use nitrox_language::Arena;

use super::*;
use crate::json::{Shape, parse};
use crate::{Context, Origin, Result, Value};

/// Checks what `function` makes of each JSON text. `!` stands for an invalid message.
fn check(function: for<'a> fn(&Context<'a>, Value<'a>) -> Result<Value<'a>>, cases: &[(&str, &str)]) {
    let arena = Arena::default();
    let cx = Context::new(&arena, Origin::default(), 0);
    for (input, expected) in cases {
        let output = function(&cx, parse(&cx, input.as_bytes(), &Shape::Whole).unwrap());
        assert_eq!(output.map_or("!".to_owned(), Value::to_json), *expected, "{input}");
    }
}

#[test]
fn a_map_is_sorted_and_keeps_the_last_of_each_key() {
    check(
        |cx, value| mapRemove(cx, toMap(cx, value)?, "gone"),
        &[
            (r#"[["b",1],null,[null,2],["a",3],["b",null],[7,4]]"#, r#"[["7",4],["a",3],["b",null]]"#),
            (r#"{"9":1,"10":2,"9":3,"gone":4}"#, r#"[["10",2],["9",3]]"#),
            ("null", "[]"),
            (r#"[["a"]]"#, "!"),
            ("1", "!"),
        ],
    );
}

#[test]
fn entries_become_records() {
    check(mapEntries, &[(r#"{"a":1}"#, r#"[{"key":"a","value":1}]"#), ("[[1,2]]", r#"[{"key":1,"value":2}]"#)]);
}

#[test]
fn embedded_json_is_text_or_bytes() {
    check(parseJSON, &[(r#""[1]""#, "[1]"), ("[123,125]", "{}"), ("{}", "{}"), ("[379,125]", "!"), (r#""{""#, "!")]);
}

#[test]
fn a_slice_stops_at_the_end() {
    check(|_, list| Ok(arraySlice(list.items()?, 2, 2)), &[("[1,2,3,4]", "[2,3]"), ("[1,2]", "[2]"), ("null", "[]")]);
}

#[test]
fn greatest_and_least_pass_over_null() {
    let (one, two) = (Value::UInt(1), Value::Float(2.0));
    assert_eq!([greatest(one, two), greatest(Value::Null, one), greatest(one, Value::Null)], [two, one, one]);
    assert_eq!([least(one, two), least(Value::Null, one), least(one, Value::Null)], [one; 3]);
}

#[test]
fn parts_of_a_time_agree_on_rounding() {
    let parts = |time| (toUnixTimestamp(time).unwrap(), toMillisecond(time).unwrap());
    assert_eq!(parts(Value::Float(1_700_000_000.403)), (Some(1_700_000_000), Some(403)));
    assert_eq!(parts(Value::Float(1_700_000_000.999_999_8)), (Some(1_700_000_001), Some(0)));
    assert_eq!(parts(Value::Text("1969-12-31T23:59:59.25Z")), (Some(-1), Some(250)));
    assert_eq!(parts(Value::Null), (None, None));
    for time in [Value::Float(f64::MAX), Value::Float(f64::NAN), Value::Int(-1), Value::UInt(1 << 32)] {
        assert_eq!(toDateTimeOrNull(time), None);
    }
}

#[test]
fn a_header_is_null_where_there_is_none() {
    let arena = Arena::default();
    let plain = Context::new(&arena, Origin::default(), 0);
    let cx = Context { headers: &|name| (name == "kind").then_some(b"a\xff"), ..plain };
    assert_eq!([messageHeader(&cx, "kind"), messageHeader(&cx, "other")], [Some("a\u{fffd}"), None]);
    assert_eq!(messageHeader(&plain, "kind"), None);
}

#[test]
fn a_time_is_read_by_its_format() {
    for (text, format, seconds) in [
        ("2/1/2024 3:04 PM", "%d/%m/%Y %I:%M %p", Some("1704207840")),
        ("02/Jan/2024:04:04:05 +0100", "%d/%b/%Y:%H:%M:%S %z", Some("1704164645")),
        ("Jan 2 2024 03:04:05.25", "%b %d %Y %H:%M:%S%.f", Some("1704164645.25")),
        ("1969-12", "%Y-%m", Some("-2678400")),
        ("30/02/2024", "%d/%m/%Y", None),
        ("02/01/2024 03:04", "%d/%m/%Y", None),
        ("03:04", "%H:%M", None),
    ] {
        assert_eq!(strptime(Some(text), format).ok().map(Value::to_json).as_deref(), seconds, "{text}");
    }
}
