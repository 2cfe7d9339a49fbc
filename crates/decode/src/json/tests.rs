use nitrox_language::Arena;

use super::*;
use crate::{Origin, Style};

/// The value as compact JSON, or the reason why there is none.
fn read(style: Style, text: impl AsRef<[u8]>, shape: &Shape) -> std::result::Result<String, String> {
    let arena = Arena::default();
    let cx = Context { style, ..Context::new(&arena, Origin::default(), 0) };
    parse(&cx, text.as_ref(), shape).map(Value::to_json).map_err(|invalid| invalid.to_string())
}

#[test]
fn damaged_documents_are_judged_as_serde_json_judges_them() {
    let document = r#" {"a":[0,-0,12,-3.5e+2,1E-7,18446744073709551615,18446744073709551616,-9223372036854775809],
        "long key, é 日本語":{"b":null,"c":[true,false,[],{}]},"s":"a\"\\\/\b\f\n\r\t\u00e9\ud83d\udca5 and so on","":""} "#;
    let pieces = "{}[],:\"\\ \n\u{1}0189-+.eEudtfnNIé".as_bytes();
    let (mut random, mut valid) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..30_000 {
        let mut bytes = document.as_bytes().to_vec();
        for _ in 0..random.usize(..3) {
            let (at, piece) = (random.usize(..bytes.len()), pieces[random.usize(..pieces.len())]);
            match random.u8(..10) {
                0 => bytes.truncate(at + 1),
                1..4 if bytes.len() > 1 => drop(bytes.remove(at)),
                4..7 => bytes.insert(at, piece),
                _ => bytes[at] = piece,
            }
        }
        let shown = String::from_utf8_lossy(&bytes);
        let ours = read(Style::Json, &bytes, &Shape::Whole).ok();
        let ours = ours.map(|json| serde_json::from_str::<serde_json::Value>(&json).unwrap());
        assert_eq!(ours, serde_json::from_slice(&bytes).ok(), "{shown}");
        valid += usize::from(ours.is_some());

        let skips =
            str::from_utf8(&bytes).is_ok_and(|text| serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok());
        assert_eq!(read(Style::Json, &bytes, &Shape::Raw).is_ok(), skips, "{shown}");
    }
    assert!((10_000..25_000).contains(&valid), "{valid}");
}

#[test]
fn a_shape_keeps_only_its_parts() {
    const SECOND: Shape = Shape::Parts { key: |_| None, keys: 0, item: |index| (index == 1).then_some(&Shape::Whole) };
    let key = |key: &str| match key {
        "list" => Some(&SECOND),
        "raw" => Some(&Shape::Raw),
        _ => None,
    };
    let text = r#"{"list": 1, "list": 2, "list": [1, {"a": 2}, 3], "other": "\ud800", "raw": [ 1.50 ] }"#;
    let kept = read(Style::Json, text, &Shape::Parts { key, keys: 2, item: |_| None });
    assert_eq!(kept.unwrap(), r#"{"list":[null,{"a":2},null],"raw":"[ 1.50 ]"}"#);
}

#[test]
fn only_the_python_style_has_words_for_numbers() {
    for shape in [&Shape::Whole, &Shape::NO_PARTS] {
        assert!(read(Style::Python, "[NaN, Infinity, -Infinity]", shape).is_ok());
        assert_eq!(read(Style::Json, "[1, NaN]", shape).unwrap_err(), "not JSON: expected a value at byte 5");
        assert!(read(Style::Json, "[-Infinity]", shape).is_err());
    }
}

#[test]
fn depth_is_bounded() {
    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
    assert!(read(Style::Json, nested(128), &Shape::Whole).is_ok());
    assert!(read(Style::Json, nested(129), &Shape::Whole).is_err());
    assert!(read(Style::Json, nested(1000), &Shape::NO_PARTS).is_ok());
    assert!(read(Style::Json, nested(1_000_000), &Shape::NO_PARTS).is_err());
}
