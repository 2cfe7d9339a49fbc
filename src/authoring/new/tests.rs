use std::fs;

use expect_test::{Expect, expect};

use super::*;

/// What `new` says, and the lines of YAML that say how columns are filled. The definitions have passed every check.
fn infer(file: &str, sample: &str, choices: &Choices) -> Result<String> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join(file);
    fs::write(&path, sample)?;
    let sample = Sample::read(&path, &files::Options::default(), choices.time_format.as_deref())?;
    let dataset = Dataset::infer("things", &sample, choices)?;
    let files = yaml::files(&dataset).map(|(path, text)| (folder.path().join(path), text));
    write_checked(&files, folder.path())?;
    let storage = files[2].1.lines().filter(|line| line.starts_with("  ") && !line.starts_with("  #"));
    let storage = storage.skip(1).map(|line| line.split("  #").next().unwrap_or(line).trim());
    Ok(dataset.remarks.iter().map(String::as_str).chain(storage).flat_map(|line| [line, "\n"]).collect())
}

#[track_caller]
fn check(file: &str, sample: &str, choices: Choices, expected: Expect) {
    expected.assert_eq(&infer(file, sample, &choices).unwrap_or_else(|error| format!("{error:#}")));
}

#[test]
fn json_keeps_its_kinds_and_objects_are_flattened() {
    let sample = r#"
{"orgId": 1, "ts": 1704164645678, "took": 1, "zip": "123", "user": {"id": "0b0e4bb1-c7d6-4b1f-8a3d-2f6f0e5a9c11"}, "tags": {"a": 1}, "ids": [1], "lines": [{"sku": "a", "n": 1}], "any": 1, "big": 18446744073709551615}
{"orgId": 2, "ts": 1704164646000, "took": 1.5, "zip": "456", "ok": true, "ids": [null], "lines": [{"sku": "b"}], "any": [], "big": 1, "never": null}
"#;
    check(
        "a.jsonl",
        sample,
        Choices::default(),
        expect![[r#"
        time: `ts`, from 2024-01-02 03:04:05 to 2024-01-02 03:04:06 UTC
        tenant: `org_id`, which every query must name
        order_by: [org_id, ts]
        partition_by: toYYYYMM(ts)
        org_id: { type: UInt64, from: orgId }
        ts: { type: DateTime64(3), from: ts / 1000 }
        took: Float64
        zip: String
        user_id: { type: Nullable(UUID), from: user.id }
        tags: "Nested(key String, value String)"
        ids: Array(Nullable(Int64))
        lines: "Nested(sku String, n Nullable(Int64))"
        any: String
        big: UInt64
        ok: Nullable(Bool)
        never: Nullable(String)
    "#]],
    );
}

#[test]
fn csv_as_a_spreadsheet_saves_it() {
    let sample = "\u{feff}Time;Depth [m];Post code;Share %;Kind;Year\r\n\
                  13/01/2024 03:04;1,5;01234;-;a;2024\r\n\r\n01/02/2024 00:00;NA;56789;7;a;2024\r\n";
    check(
        "a.csv",
        sample,
        Choices::default(),
        expect![[r#"
        time: `timestamp`, from 2024-01-13 03:04:00 to 2024-02-01 00:00:00 UTC
        tenant: none, so ANY QUERY CAN READ EVERY ROW; --tenant names one
        order_by: [timestamp]
        partition_by: toYYYYMM(timestamp)
        names:
        raw_depth_m: "[Depth [m]]"
        raw_share_percent: "[Share %]"
        timestamp: { type: DateTime, from: Time }
        depth_m: { type: Nullable(Float64), from: "nullIf(raw_depth_m, 'NA')" }
        post_code: { type: String, from: "[Post code]" }
        share_percent: { type: Nullable(Int64), from: "nullIf(raw_share_percent, '-')" }
        kind: { type: LowCardinality(String), from: Kind }
        year: { type: Int64, from: Year }
    "#]],
    );
    assert!(infer("a.csv", "year,n\n1950,1", &Choices::default()).unwrap().contains("strptime(year, '%Y')"));
    // No column holds a time before 1900.
    check(
        "a.csv",
        "year,n\n1880,1\n2020,2\nsource: us\n",
        Choices::default(),
        expect![[r#"
        left out 1 that cannot be read, the first on line 4: expected the header's 2 cells, found 1
        time: `received_at`, since no column holds times, so it is when a message arrives; --time and --time-format name one
        tenant: none, so ANY QUERY CAN READ EVERY ROW; --tenant names one
        order_by: [received_at]
        partition_by: toYYYYMM(received_at)
        received_at: { type: DateTime, from: now() }
        year: Int64
        n: Int64
    "#]],
    );
}

#[test]
fn a_word_is_no_value_among_text_only_if_it_is_among_numbers() {
    check(
        "a.csv",
        "account,ts,paid_at,sex,damage\nNA,2024-01-02,1704164645678,NA,None\nb,2024-01-03,NA,male,Minor\n",
        Choices::default(),
        expect![[r#"
        time: `ts`, from 2024-01-02 00:00:00 to 2024-01-03 00:00:00 UTC
        tenant: `account`, which every query must name
        'NA' is null in `sex`, as among numbers or times; without `nullIf` it is text
        'None' is text in `damage`; `nullIf` in `from` makes it null
        order_by: [account, ts]
        partition_by: toYYYYMM(ts)
        account: String
        ts: Date
        paid_at: { type: Nullable(DateTime64(3)), from: "nullIf(paid_at, 'NA') / 1000" }
        sex: { type: Nullable(String), from: "nullIf(sex, 'NA')" }
        damage: String
    "#]],
    );
}

#[test]
fn the_example_covers_the_sample_and_a_column_with_blanks_is_loaded_as_its_type() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("a.csv");
    fs::write(&path, "org;day;share\n7;2001-02-03;1,5\n7;2011-02-04;-\n")?;
    let sample = Sample::read(&path, &files::Options::default(), None)?;
    let files = yaml::files(&Dataset::infer("things", &sample, &Choices::default())?);
    write_checked(&files.map(|(path, text)| (folder.path().join(path), text)), folder.path())?;
    let (arena, sources) = (Arena::default(), Sources::read(folder.path())?);
    let model = nitrox_model::check(&arena, &sources)?;

    let example = model.catalog.entities[0].example.unwrap();
    assert!(example.contains("org = 7 AND day >= toDateTime('2001-02-03') AND day < toDateTime('2011-02-05')"));
    assert!(example.contains("BY toStartOfMonth(day) AS period"), "{example}");
    let fields: Vec<nitrox_decode::Field> = serde_json::from_str(&model.decoders[0].fields())?;
    assert!(fields.iter().any(|field| field.path == ["share"] && field.kind == nitrox_decode::FieldKind::Number));
    Ok(())
}

#[test]
fn a_date_that_can_be_read_in_two_ways_is_not_guessed() {
    let sample = |day| format!("{{\"day\": \"01/02/2024\"}}\n{{\"day\": \"{day}\"}}");
    let told = Choices { time_format: Some("%m/%d/%Y".to_owned()), ..Choices::default() };
    check(
        "a.jsonl",
        &sample("03/02/2024"),
        Choices::default(),
        expect![[
            r#"`day` has times like "01/02/2024", which can be read in two ways; choose with --time-format '%d/%m/%Y' or --time-format '%m/%d/%Y'"#
        ]],
    );
    assert!(infer("a.jsonl", &sample("03/02/2024"), &told).unwrap().contains("from 2024-01-02 00:00:00 to 2024-03-02"));
    assert!(infer("a.jsonl", &sample("13/02/2024"), &Choices::default()).unwrap().contains("from 2024-02-01 00:00:00"));
}

#[test]
fn an_untidy_column_is_still_the_tenant_or_the_time() {
    let infer = |sample| infer("a.csv", sample, &Choices::default()).unwrap_or_else(|error| error.to_string());
    let gaps = infer("org_id,day\n1.0,2024-01-02\n,2024-01-03");
    assert!(gaps.contains("1 of the messages lack `org_id`") && gaps.contains("org_id: UInt64"), "{gaps}");
    assert!(infer("day,n\n2024-01-02,1\nTotal,1").contains(r#"but also "Total""#));
}

#[test]
fn flags_override_the_guesses() {
    let sample =
        r#"{"site": 1, "Client Name": "a", "created": "2024-01-02", "paid": {"on": "1960-01-03 04:05"}, "cost": 1.5}"#;
    let named = |time: &str, tenant: &str| Choices {
        time: Some(time.to_owned()),
        tenant: vec![tenant.to_owned()],
        ..Choices::default()
    };
    check(
        "a.jsonl",
        sample,
        named("paid.on", "Client Name"),
        expect![[r#"
        time: `paid_on`, from 1960-01-03 04:05:00 to 1960-01-03 04:05:00 UTC
        tenant: `client_name`, which every query must name
        order_by: [client_name, paid_on]
        site: UInt64
        client_name: { type: String, from: "[Client Name]" }
        created: Date
        paid_on: { type: DateTime64(0), from: paid.on }
        cost: Float64
    "#]],
    );
    check(
        "a.jsonl",
        sample,
        named("craeted", "site"),
        expect!["the sample has no column `craeted`; did you mean `created`?"],
    );
    check(
        "a.jsonl",
        sample,
        named("created", "cost"),
        expect!["a tenant is an integer, text or a UUID, and `cost` is Float64"],
    );
    let open = infer("a.jsonl", sample, &Choices { no_tenant: true, ..Choices::default() }).unwrap();
    assert!(open.contains("ANY QUERY CAN READ EVERY ROW"), "{open}");
}

#[test]
fn any_keys_and_values_make_definitions_that_pass_the_checks() {
    const KEYS: [&str; 24] = [
        "",
        "time",
        "timestamp",
        "a",
        "A",
        "a_2",
        "a b",
        "a.b",
        "$",
        "*",
        "0",
        "_1",
        "null",
        "AND",
        "it's",
        "x [C]",
        "]",
        "größe",
        "时间",
        "#: {\n",
        "raw_a",
        "events",
        "tags",
        "org",
    ];
    fn value(random: &mut fastrand::Rng, depth: u8) -> serde_json::Value {
        let singles =
            serde_json::json!([null, true, 7, -0.5, "", "NA", "a'\\\n#", "Jan 2 2024", "1901-02-03T04:05:06.7Z"]);
        match random.u8(..12) {
            kind if depth == 0 || kind == 0 && depth < 6 => {
                (0..random.u8(1..5)).map(|_| (KEYS[random.usize(..KEYS.len())], value(random, depth + 1))).collect()
            }
            1 if depth < 6 => (0..random.u8(..3)).map(|_| value(random, depth + 1)).collect(),
            _ => singles[random.usize(..9)].clone(),
        }
    }
    let (mut random, mut passed) = (fastrand::Rng::with_seed(9), 0);
    for _ in 0..150 {
        let sample: String = (0..random.u8(1..5)).map(|_| value(&mut random, 0).to_string() + "\n").collect();
        match infer("a.jsonl", &sample, &Choices::default()).map_err(|error| format!("{error:#}")) {
            Ok(_) => passed += 1,
            Err(error) => assert!(!error.contains("mistake"), "{sample}{error}"),
        }
    }
    assert!(passed > 100, "{passed}");
}
