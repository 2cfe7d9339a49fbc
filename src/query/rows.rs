//! Rewrites ClickHouse's `JSONCompact` as Snuba's `data`, `meta`, `totals` and `profile`.
//! Values are copied as text, and only those whose spelling differs are looked at.

use std::collections::HashMap;
use std::error::Error;

use jiff::tz::TimeZone;
use nitrox_language::{Arena, Type, time};
use nitrox_planner::Plan;
use serde::Serialize;
use serde_json::value::RawValue;

use super::compact::{self, Compact, Row, Statistics};
use super::execute::Results;
use super::fill::{self, TooLarge};
use crate::clickhouse::zone;

#[derive(Serialize)]
struct Profile {
    blocks: u8,
    bytes: u64,
    progress_bytes: u64,
    rows: u64,
    elapsed: f64,
}

/// Appends the fields to an open object that has none yet, and returns the number of rows and what they cost.
pub(super) fn write(
    out: &mut Vec<u8>,
    results: &Results,
    plan: &Plan,
    bare_non_finite: bool,
) -> Result<(Result<usize, TooLarge>, Statistics), Box<dyn Error>> {
    let (arena, names) = (Arena::with_capacity(4 << 10), &plan.columns);
    let mut result = Compact::join(&arena, &results.parts)?;
    check_width(result.types.len(), names)?;
    if let Some(fill) = &plan.fill {
        result.rows = match fill::rows(&arena, fill, &result, names) {
            Ok(rows) => rows,
            Err(error) => return Ok((Err(*error.downcast()?), result.statistics)),
        };
    }
    let rows = result.rows.get(results.skip..).unwrap_or_default();
    let zone = plan.zone.as_ref();
    Writer { out, bare_non_finite, zone, arena: &arena }.table(&result, rows, names)?;
    Ok((Ok(rows.len()), result.statistics))
}

pub(super) fn write_profile(out: &mut Vec<u8>, statistics: &Statistics) {
    let Statistics { elapsed, rows_read: rows, bytes_read: bytes } = *statistics;
    write_field(out, "profile", &Profile { blocks: 0, bytes, progress_bytes: bytes, rows, elapsed });
}

/// Splits a result by its key, which is the columns of text after those of `names`, and gives each part as
/// an object with `data` and `meta`. Without such columns there is one part, even if it has no rows.
pub(crate) fn by_key(
    result: &[u8],
    names: &[String],
    bare_non_finite: bool,
) -> Result<HashMap<Vec<String>, String>, Box<dyn Error>> {
    let arena = Arena::default();
    let result = Compact::parse(&arena, result)?;
    check_width(result.types.len().min(names.len()), names)?;
    let mut parts: HashMap<Vec<String>, Vec<Row<'_>>> = HashMap::new();
    if result.types.len() == names.len() {
        parts.insert(Vec::new(), Vec::new());
    }
    for row in &result.rows {
        let key = row.iter().skip(names.len()).map(|value| serde_json::from_str(compact::text(*value)));
        parts.entry(key.collect::<Result<_, _>>()?).or_default().push(row);
    }
    let mut objects = HashMap::with_capacity(parts.len());
    for (key, rows) in parts {
        let mut out = b"{".to_vec();
        Writer { out: &mut out, bare_non_finite, zone: None, arena: &arena }.table(&result, &rows, names)?;
        objects.insert(key, String::from_utf8(out)? + "}");
    }
    Ok(objects)
}

fn check_width(columns: usize, names: &[String]) -> Result<(), String> {
    if columns != names.len() {
        return Err(format!("it has {columns} columns for the query's {}", names.len()));
    }
    Ok(())
}

/// Appends a field to an open object that has some.
pub(super) fn write_field(out: &mut Vec<u8>, key: &str, value: &impl Serialize) {
    [",\"", key, "\":"].iter().for_each(|text| out.extend_from_slice(text.as_bytes()));
    // A `Vec` takes any bytes, and these values have no keys but text.
    let _ = serde_json::to_writer(out, value);
}

struct Writer<'o> {
    out: &'o mut Vec<u8>,
    bare_non_finite: bool,
    zone: Option<&'o TimeZone>,
    arena: &'o Arena,
}

struct Column<'a> {
    /// Like `,"name":`, with a brace in place of the first column's comma.
    lead: &'a [u8],
    /// `None` if its values are copied as they are.
    ty: Option<Type<'a>>,
}

impl Writer<'_> {
    fn text(&mut self, text: &str) {
        self.out.extend_from_slice(text.as_bytes());
    }

    /// Out of line, so that each use shares one copy of the escaping.
    #[inline(never)]
    fn string(&mut self, text: &str) {
        // A `Vec` takes any bytes.
        let _ = serde_json::to_writer(&mut *self.out, text);
    }

    /// Appends `data`, `totals` and `meta`, with as many columns as there are `names`.
    fn table(&mut self, result: &Compact<'_>, rows: &[Row<'_>], names: &[String]) -> Result<(), Box<dyn Error>> {
        let (arena, mut columns) = (self.arena, Vec::with_capacity(names.len()));
        for (index, (ty, name)) in result.types.iter().zip(names).enumerate() {
            let start = self.out.len();
            self.text(if index == 0 { "{" } else { "," });
            self.string(name);
            self.text(":");
            let ty = Some(Type::parse(arena, ty)).filter(|ty| !is_verbatim(*ty));
            columns.push(Column { lead: arena.slice(&self.out[start..]), ty });
            self.out.truncate(start);
        }

        self.text("\"data\":[");
        for (index, row) in rows.iter().enumerate() {
            if index > 0 {
                self.text(",");
            }
            self.row(&columns, row)?;
        }
        self.text("]");
        if let Some(totals) = result.totals {
            self.text(",\"totals\":");
            self.row(&columns, totals)?;
        }
        self.text(",\"meta\":[");
        for (index, (ty, name)) in result.types.iter().zip(names).enumerate() {
            self.text(if index == 0 { "{\"name\":" } else { ",{\"name\":" });
            self.string(name);
            self.text(",\"type\":");
            self.string(&zone::unpin(ty));
            self.text("}");
        }
        self.text("]");
        Ok(())
    }

    fn row(&mut self, columns: &[Column<'_>], row: Row<'_>) -> Result<(), Box<dyn Error>> {
        for (column, value) in columns.iter().zip(row) {
            self.out.extend_from_slice(column.lead);
            match column.ty {
                Some(ty) => self.value(ty, compact::text(*value), true)?,
                None => self.text(compact::text(*value)),
            }
        }
        self.text("}");
        Ok(())
    }

    /// Times have one form as a column's own value, and another inside an array, a tuple or a map.
    fn value(&mut self, ty: Type<'_>, raw: &str, is_column: bool) -> Result<(), Box<dyn Error>> {
        match ty.bare() {
            _ if raw == "null" || !is_column && is_verbatim(ty) => self.text(raw),
            Type::Float(_) => self.float(raw),
            Type::Date | Type::DateTime(_) | Type::DateTime64(..)
                if let Some(local) = self.zone.filter(|_| is_column).and_then(|zone| in_zone(raw, zone)) =>
            {
                self.text(&local)
            }
            Type::Date if is_column => {
                [raw.trim_end_matches('"'), "T00:00:00+00:00\""].iter().for_each(|text| self.text(text))
            }
            Type::DateTime(_) | Type::DateTime64(..) => {
                self.time(raw.strip_suffix("Z\"").unwrap_or_else(|| raw.trim_end_matches('"')), is_column)
            }
            Type::Array(item) => self.list(std::iter::repeat(*item), raw)?,
            Type::Tuple(items) => self.list(items.iter().copied(), raw)?,
            Type::Map(_, value_type) => {
                self.text("{");
                for (index, (key, value)) in compact::entries(&Arena::default(), raw)?.iter().enumerate() {
                    self.text(if index == 0 { "" } else { "," });
                    self.string(key);
                    self.text(":");
                    self.value(*value_type, compact::text(*value), false)?;
                }
                self.text("}");
            }
            _ => self.text(raw),
        }
        Ok(())
    }

    fn list<'t>(&mut self, types: impl Iterator<Item = Type<'t>>, raw: &str) -> Result<(), Box<dyn Error>> {
        self.text("[");
        for (index, (ty, item)) in types.zip(serde_json::from_str::<Vec<&RawValue>>(raw)?).enumerate() {
            self.text(if index == 0 { "" } else { "," });
            self.value(ty, item.get(), false)?;
        }
        self.text("]");
        Ok(())
    }

    fn float(&mut self, raw: &str) {
        match raw {
            _ if !raw.starts_with('"') => {
                self.text(raw);
                self.text(if raw.bytes().any(|byte| byte == b'.' || byte == b'e') { "" } else { ".0" });
            }
            _ if !self.bare_non_finite => self.text("null"),
            "\"inf\"" => self.text("Infinity"),
            "\"-inf\"" => self.text("-Infinity"),
            _ => self.text("NaN"),
        }
    }

    /// `open` is like `"2024-01-02T03:04:05.678`, in UTC.
    fn time(&mut self, open: &str, is_column: bool) {
        if !is_column {
            return [&open.replacen('T', " ", 1), "\""].iter().for_each(|text| self.text(text));
        }
        let (seconds, fraction) = open.split_at_checked(r#""2024-01-02T03:04:05"#.len()).unwrap_or((open, ""));
        self.text(seconds);
        let fraction = fraction.get(1..fraction.len().min(7)).unwrap_or_default();
        if fraction.bytes().any(|digit| digit != b'0') {
            [".", fraction, &"000000"[fraction.len()..]].iter().for_each(|text| self.text(text));
        }
        self.text("+00:00\"");
    }
}

/// A time, or the start of a date, with the zone's offset.
fn in_zone(raw: &str, zone: &TimeZone) -> Option<String> {
    let time = time::parse_in(raw.trim_matches('"'), Some(zone))?.to_zoned_datetime(zone.clone());
    let has_fraction = time.subsec_nanosecond() >= 1000;
    Some(time.strftime(if has_fraction { r#""%FT%T%.6f%:z""# } else { r#""%FT%T%:z""# }).to_string())
}

fn is_verbatim(ty: Type<'_>) -> bool {
    match ty.bare() {
        Type::Float(_) | Type::Date | Type::DateTime(_) | Type::DateTime64(..) => false,
        Type::Array(inner) | Type::Map(_, inner) => is_verbatim(*inner),
        Type::Tuple(items) => items.iter().all(|item| is_verbatim(*item)),
        _ => true,
    }
}
