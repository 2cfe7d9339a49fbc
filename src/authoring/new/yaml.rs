//! The files of a new dataset, with comments on what to change.

use nitrox_language::{Arena, Expr, snql, time};
use serde_json::json;

use super::columns::{Column, Kind, is_word};
use super::dataset::Dataset;
use super::times::Times;

/// A table that spans more has no partitions, since each costs every insert and query that touches it.
const MONTHLY_UP_TO: i64 = 3 * 366 * 86_400;

/// Each with its path in the dataset's folder.
pub(super) fn files(dataset: &Dataset<'_>) -> [(String, String); 4] {
    let name = dataset.name;
    let head = |kind: &str, up: &str| {
        format!(
            "# yaml-language-server: $schema={up}/schemas/{kind}.schema.json\nkind: {kind}\nname: {}\n",
            scalar(name)
        )
    };
    let entities = format!("# Queries for these go to POST /{name}/snql.\nentities: [{}]\n", scalar(name));
    [
        ("dataset.yaml".to_owned(), head("dataset", "../..") + &entities),
        (format!("entities/{name}.yaml"), head("entity", "../../..") + &entity(dataset)),
        (format!("storages/{name}.yaml"), head("storage", "../../..") + &storage(dataset)),
        ("tests/sample.test".to_owned(), test(dataset)),
    ]
}

fn entity(dataset: &Dataset<'_>) -> String {
    let tenancy = match &dataset.tenants[..] {
        [] => "# ANY QUERY CAN READ EVERY ROW. If the rows belong to several customers, replace this with\n\
               # `tenant_columns: [<column>]`, and start the storage's `order_by` with that column.\n\
               cross_tenant: true"
            .to_owned(),
        tenants => format!(
            "# Every query names values for these, and a tenant's token is held to its own.\ntenant_columns: [{}]",
            tenants.join(", ")
        ),
    };
    format!(
        "storages: [{}]

# Every query bounds it on both sides. The column `time` is this one, cut to the query's GRANULARITY.
time_column: {time}

{tenancy}

# The playground opens on this chart of the sample. Without it, it opens on the last day.
example: |
  {}

# Further columns can be worked out as they are queried:
# columns:
#   weekday: {{ as: toDayOfWeek({time}) }}
",
        scalar(dataset.name),
        dataset.series().map(|line| printable(&line)).join("\n  "),
        time = dataset.time.0,
    )
}

fn storage(dataset: &Dataset<'_>) -> String {
    let (name, (time, times), (start, end)) = (dataset.name, &dataset.time, dataset.days());
    let key: Vec<_> = dataset.tenants.iter().chain([time]).map(String::as_str).collect();
    let is_wide = times.is_some_and(Times::is_wide);
    let monthly = if end - start <= MONTHLY_UP_TO && !is_wide { "" } else { "# " };
    let mut text = format!(
        "
table:
  engine: MergeTree
  # Rows are stored in this order, so conditions on these columns read the least.
  order_by: [{}]
  # Old rows are dropped most cheaply a month at a time. Without a `ttl` they are kept for ever.
  {monthly}partition_by: toYYYYMM({time})
  # ttl: toDateTime({time}) + toIntervalDay(90)
",
        key.join(", ")
    );
    if is_wide {
        text += "\n# Without this, functions such as toStartOfMonth are right only from 1970 to 2106.\n";
        text += "query_settings: { enable_extended_results_for_datetime_functions: 1 }\n";
    }
    let (mut names, mut columns) = (String::new(), String::new());
    if times.is_none() {
        columns += &format!("  {time}: {{ type: DateTime, from: now() }}\n");
    }
    for column in &dataset.columns {
        let (path, ty) = (column.path().unwrap_or_default(), scalar(&column.ty()));
        let from = match column.conversion(&path) {
            Some(_) if !fits_expression(column, &path) => {
                let alias = dataset.free_name(&format!("raw_{}", column.name));
                names += &format!("    {alias}: {}\n", scalar(&path));
                column.conversion(&alias).unwrap_or(alias)
            }
            conversion => conversion.unwrap_or(path),
        };
        let value = if from == column.name { ty } else { format!("{{ type: {ty}, from: {} }}", scalar(&from)) };
        columns += &format!("  {}: {value}{}\n", column.name, comment(column));
    }
    if !names.is_empty() {
        text += &format!("\nmessage:\n  # An expression needs a name for each of these keys.\n  names:\n{names}");
    }
    format!(
        "{text}
# The types are guesses from the sample. A message is refused if a value does not fit, or if it lacks
# one that is not Nullable; `missing: <value>` fills such a gap. `from` says where in the message it is.
columns:
{columns}
# Messages are posted to /ingest/{name}. To read them from Kafka too:
# stream:
#   topic: {name}
"
    )
}

fn fits_expression(column: &Column<'_>, path: &str) -> bool {
    column.keys.iter().all(|key| is_word(key))
        && snql::parse_expression(&Arena::default(), path).is_ok_and(|parsed| parsed == Expr::Column(path))
}

fn comment(column: &Column<'_>) -> String {
    let example = printable(&column.profile.singles.example);
    match column.kind {
        Kind::Many(_) => String::new(),
        _ if !column.profile.is_single() => "  # objects and lists are kept as JSON text".to_owned(),
        _ if example.trim().is_empty() => "  # the sample has no value".to_owned(),
        _ => format!("  # like {}", example.trim()),
    }
}

/// What the rows are to come to is counted here, from the messages.
fn test(dataset: &Dataset<'_>) -> String {
    let (name, examples, alias) = (dataset.name, &dataset.examples, dataset.free_name("events"));
    let messages: Vec<_> = examples.iter().map(|(message, _)| *message).collect();
    let count = examples.iter().filter(|(_, scope)| *scope == examples[0].1).count();
    format!(
        "# `nitrox test` runs these steps on empty tables, and compares what each gives with the lines after its ----.
# `nitrox test --update` writes those lines. The messages are the sample's first: mind what they reveal.

now {}

ingest {name}
{}

query
MATCH ({name}) SELECT count() AS {alias}
{}
----
{}
",
        time::display(dataset.days().1 - 1),
        messages.join("\n"),
        dataset.filter(),
        json!({ &alias: count }),
    )
}

/// `text` as a value of YAML, which may stand between braces.
fn scalar(text: &str) -> String {
    let is_plain = text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "_.() /".contains(c))
        && !["null", "true", "false"].contains(&&*text.to_lowercase());
    if is_plain { text.to_owned() } else { json!(text).to_string() }
}

/// `text` for a comment.
fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() || "\u{2028}\u{2029}\u{feff}".contains(c), " ")
}
