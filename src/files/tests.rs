use std::io::Write;

use nitrox_decode::FieldKind;
use serde_json::{Value, json};

use super::*;

fn fields() -> Vec<Field> {
    let field = |path: &str, column: &str, kind| Field {
        path: path.split('.').map(str::to_owned).collect(),
        columns: vec![column.to_owned()],
        kind,
    };
    vec![
        field("ts", "timestamp", FieldKind::Time),
        field("request.path", "path", FieldKind::Text),
        field("country", "country", FieldKind::OptionalText),
        field("unit_price", "unit_price", FieldKind::Number),
        field("tags", "tags", FieldKind::Structure),
    ]
}

/// Each record's place with its message or its flaw, and last any error.
fn read_as(bytes: impl AsRef<[u8]>, options: &Options, fields: Option<&[Field]>) -> Value {
    let mut all = Vec::new();
    let outcome = Records::new(Cursor::new(bytes.as_ref().to_vec()), Path::new("-"), options, fields);
    let outcome = outcome.and_then(|mut records| {
        let mut out = Vec::new();
        while let Some(Record { place, flaw }) = records.next(&mut out)? {
            assert!(!out.contains(&b'\n'));
            let message = || serde_json::from_slice(crate::ingest::lines::payload(&out)).unwrap_or(json!("not JSON"));
            all.push(json!([place.to_string(), flaw.map_or_else(message, Value::from)]));
            out.clear();
        }
        Ok(())
    });
    all.extend(outcome.err().map(|error| json!(error.to_string())));
    all.into()
}

fn read(bytes: impl AsRef<[u8]>) -> Value {
    read_as(bytes, &Options::default(), Some(&fields()))
}

fn guess(bytes: impl AsRef<[u8]>) -> Value {
    read_as(bytes, &Options::default(), None)
}

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::none());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn json_lines_keep_their_numbers_however_they_are_saved() {
    let text = "\u{feff}{\"a\":\"é\"}\r\n\r\n \n\u{feff}[2]\n{";
    let utf_16: Vec<_> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.into(), gzip(text), zstd::encode_all(text.as_bytes(), 1).unwrap(), utf_16] {
        assert_eq!(read(bytes), json!([["1", { "a": "é" }], ["4", [2]], ["5", "not JSON"]]));
    }
    assert_eq!([read(""), read("\r\n")], [json!([]), json!([])]);
}

#[test]
fn a_file_that_is_cut_short_gives_its_whole_lines_and_then_fails() {
    let whole = gzip("{\"a\":1}\n{\"a\":2}\n");
    assert_eq!(read(&whole[..whole.len() - 16]), json!([["1", { "a": 1 }], "cannot read line 2"]));
    assert_eq!(
        read("[{},\n{\"a\":"),
        json!([["1 (item 1)", {}], "it ends in the middle of the value at line 2 (item 2)"])
    );
    assert_eq!(read("[{},"), json!([["1 (item 1)", {}], "it ends on line 1 with its list still open"]));
}

#[test]
fn lists_and_indented_json_are_split_into_messages() {
    let items = json!([["1 (item 1)", { "a": "]\"}\\" }], ["1 (item 2)", 7], ["2 (item 3)", { "b": [{}] }]]);
    assert_eq!(read("[{\"a\":\"]\\\"}\\\\\"},7,\n{\"b\":\n[{}]}]\n"), items);
    assert_eq!(read("{\r\n \"a\": 1\r\n}\r\n{\r\n}"), json!([["1", { "a": 1 }], ["4", {}]]));
}

#[test]
fn headers_name_fields_or_columns_in_any_case() {
    let message = json!({ "ts": "2024-01-02", "request": { "path": "/" }, "unit_price": 1.5, "tags": { "a.b": 7 } });
    for text in [
        "ts,request.path,unit_price,tags.a.b\n2024-01-02,/,1.5,7",
        "\u{feff}Timestamp;PATH;Unit Price;tags[a.b];other\r\n2024-01-02;/;1,5;7;x\r\n;;;;\r\n",
        "timestamp\tts\tpath\tunitPrice\ttags\rx\t2024-01-02\t/\t1.5\t\"{\"\"a.b\"\":7}\"\r",
        "ts, path, unit_price, tags.a.b\n2024-01-02, /, 1.5, 7,\nts, path, unit_price, tags.a.b\n",
    ] {
        assert_eq!(read(text), json!([["2", message]]), "{text}");
    }
    assert_eq!(
        read("Path,PATH\n1,2"),
        json!(["its columns `Path` and `PATH` fill the same field: rename or remove one"])
    );
    assert!(
        read("a,b\n1,2")[0].as_str().unwrap().contains("has `a`, `b`, and the storage reads none of those, but `ts`")
    );
}

#[test]
fn titles_above_the_header_are_passed_over() {
    for title in ["Prices\n\n", "Prices;\n;\n", "sep=;\n# a, b\n"] {
        let text = format!("{title}country;unit_price\nPT;1\n");
        let expected = json!([["4", { "country": "PT", "unit_price": 1 }]]);
        assert_eq!([read(&text), guess(&text)], [expected.clone(), expected], "{text}");
    }
}

#[test]
fn text_stays_as_it_is_and_other_cells_may_be_missing() {
    let row = |path, country: Value| json!({ "request": { "path": path }, "country": country, "unit_price": null });
    let rows = json!([["2", row("007", json!("NA"))], ["3", row("", json!(null))]]);
    assert_eq!(read("path,country,unit_price\n007,NA,NA\n,,null\n"), rows);
    assert_eq!(read("unit_price\n7.00\n1e+05"), json!([["2", { "unit_price": 7 }], ["3", { "unit_price": 1e5 }]]));
    let guessed = json!({ "a": "007", "b": 0.5, "c": "NA", "d": true, "e": -12, "f": "1e999", "g": "Jan 1 2000" });
    assert_eq!(guess(",a,b,c,d,e,f,g\n1,007,.5,NA,TRUE,-12,1e999,Jan 1 2000"), json!([["2", guessed]]));
}

#[test]
fn a_date_or_a_number_in_doubt_is_never_guessed() {
    let last = |text: &str, options: &Options| read_as(text, options, Some(&fields()))[0][1].take();
    let none = &Options::default();
    assert_eq!(last("ts\n1/2/2024 3:04\n13/2/2024", none), json!({ "ts": "2024-02-01 3:04" }));
    assert_eq!(last("ts\n1/2/2024\n2/13/2024", none), json!({ "ts": "2024-01-02" }));
    assert!(last("ts\n1/2/2024", none).as_str().unwrap().contains("--date-order"));
    let told = &Options { date_order: Some(DateOrder::Dmy), decimal_mark: Some(DecimalMark::Comma), ..none.clone() };
    assert_eq!(last("ts;unit_price\n1/2/2024;1.234", told), json!({ "ts": "2024-02-01", "unit_price": 1234 }));
    assert!(last("ts;unit_price\n;1.234", none).as_str().unwrap().contains("--decimal-mark"));
    assert_eq!(last("ts;unit_price\n;1.234\n;2,5", none)["unit_price"], 1234);
    assert_eq!(last("ts;unit_price\n;1.234\n;2.5", none)["unit_price"], 1.234);
    assert_eq!(last("ts,unit_price\n,\"1,234.5\"", none)["unit_price"], 1234.5);
}

#[test]
fn a_broken_row_is_named_by_its_line() {
    let row = |country| json!({ "unit_price": 1, "country": country });
    let text = b"unit_price,country\r\n\r\n1,\"a\r\nb\"\r\n1\r\n1,\xe9\r\n1,\"c\r\n1,\"d\r\n1,e\r\n1,\"f\r\n1,g";
    let expected = json!([
        ["3", row("a\r\nb")],
        ["5", "expected the header's 2 cells, found 1"],
        ["6", "not UTF-8: name the file's encoding, as in `--encoding windows-1252`"],
        ["7", "a stray quote joins this line to the ones after it"],
        ["9", row("e")],
        "a quote in the row at line 10 is never closed",
    ]);
    assert_eq!(read(text), expected);
    let options = Options { encoding: Some(encoding_rs::WINDOWS_1252), ..Options::default() };
    assert_eq!(read_as(b"unit_price,country\n1,\xe9", &options, None), json!([["2", row("é")]]));
}

#[test]
fn any_text_survives_a_cell_and_no_bytes_panic() {
    let mut random = fastrand::Rng::with_seed(1);
    let pieces = ["\"", ",", ";", "\n", "\r\n", "é", " ", "\\", "1", "/", ".", "[", "{", "}", "]", "-", "path"];
    for _ in 0..300 {
        let length = if random.u8(..20) == 0 { 2000 } else { random.usize(..20) };
        let text: String = (0..length).filter_map(|_| random.choice(pieces)).collect();
        let file = format!("unit_price,path\n1,\"{}\"", text.replace('"', "\"\""));
        assert_eq!(read(file), json!([["2", { "unit_price": 1, "request": { "path": text } }]]));
        guess(&text);
        read(format!("ts,unit_price,tags\n{text}"));
    }
}
