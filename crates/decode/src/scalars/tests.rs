use super::*;

/// The little-endian number that `scalar` stores for `value`.
fn stored(scalar: &impl Scalar, value: Value<'_>) -> Option<i128> {
    let mut bytes = Vec::new();
    if scalar.encode(value, &mut bytes).is_err() {
        assert!(bytes.is_empty());
        return None;
    }
    assert_eq!(bytes.len(), scalar.width());
    bytes.resize(16, 0);
    Some(i128::from_le_bytes(bytes.try_into().unwrap()))
}

#[test]
fn integers_fit_or_fail() {
    let byte = Integer::<false, 8>;
    for (value, expected) in [
        (Value::UInt(255), Some(255)),
        (Value::UInt(256), None),
        (Value::Int(-1), None),
        (Value::Float(2.0), Some(2)),
        (Value::Float(2.5), None),
        (Value::Text("12"), Some(12)),
        (Value::Text("1,2"), None),
        (Value::Bool(true), Some(1)),
        (Value::Null, None),
    ] {
        assert_eq!(stored(&byte, value), expected, "{value:?}");
    }
    assert_eq!(stored(&Integer::<true, 8>, Value::Int(-128)), Some(0x80));
    assert_eq!(stored(&Integer::<true, 8>, Value::UInt(128)), None);
    // JSON's 9007199254740993.0 has already lost its last digit.
    assert_eq!(stored(&Integer::<false, 64>, Value::Float(9_007_199_254_740_992.0)), None);
    assert_eq!(stored(&Hex(8), Value::Text("ff")), Some(255));
    assert_eq!(stored(&Hex(8), Value::Text("100")), None);
    assert_eq!(stored(&Float::<32>, Value::Float(1e39)), None);
}

#[test]
fn decimals_are_exact_or_fail() {
    for (value, expected) in [
        (Value::Float(19.99), Some(1999)),
        (Value::Text("0.10"), Some(10)),
        (Value::UInt(999), Some(99_900)),
        (Value::UInt(1000), None),
        (Value::Float(0.001), None),
        (Value::Text(""), None),
        (Value::Text("1.-2"), None),
    ] {
        assert_eq!(stored(&Decimal(5, 2), value), expected, "{value:?}");
    }
    assert_eq!(stored(&Decimal(38, 2), Value::Float(1_234_567_890_123_456.8)), None);
}

#[test]
fn times_are_cut_and_never_wrap() {
    for (value, seconds, milliseconds) in [
        (Value::Text("1970-01-02T01:00:00.9999+01:00"), Some(86_400), Some(86_400_999)),
        (Value::Float(2_088_115_349.403), Some(2_088_115_349), Some(2_088_115_349_403)),
        (Value::Text("2088115349"), Some(2_088_115_349), Some(2_088_115_349_000)),
        (Value::Text("2200-01-01"), None, Some(7_258_118_400_000)),
        (Value::UInt(2_088_115_349_403), None, None),
        (Value::Text("2036"), None, None),
        (Value::Text("inf"), None, None),
    ] {
        assert_eq!(stored(&DateTime, value), seconds, "{value:?}");
        assert_eq!(stored(&DateTime64(3), value), milliseconds, "{value:?}");
    }
    assert_eq!(stored(&Date32, Value::Text("1969-12-31T23:59:59.5Z")), Some(u32::MAX.into()));
    assert_eq!(stored(&DateTime64(9), Value::Text("2299-01-01")), None);
}
