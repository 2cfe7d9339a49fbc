//! A cell of CSV, as the JSON value that it stands for.

use std::borrow::Cow;

use clap::ValueEnum;
use nitrox_decode::FieldKind;
use serde::de::IgnoredAny;

use super::Options;

/// How R, pandas, Excel and databases write that there is no value. Where text is wanted, they are text.
const NOTHING: [&str; 9] = ["", "NA", "N/A", "#N/A", "<NA>", "NaN", "NULL", "None", "\\N"];

pub(crate) fn means_nothing(text: &str) -> bool {
    NOTHING.iter().any(|word| word.eq_ignore_ascii_case(text))
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(super) enum DateOrder {
    /// Day, month, year
    Dmy,
    /// Month, day, year
    Mdy,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(super) enum DecimalMark {
    /// 1,234.5
    Point,
    /// 1.234,5
    Comma,
}

/// How one file writes its values. What is `None` is not known, so a cell that depends on it is refused.
pub(super) struct Spelling {
    date_order: Option<DateOrder>,
    decimal_mark: Option<DecimalMark>,
    /// Whether a space follows each delimiter.
    is_padded: bool,
}

impl Spelling {
    /// Learns from the cells of the first rows, each with its column's kind.
    pub(super) fn new<'c>(
        cells: impl Iterator<Item = (&'c str, Option<FieldKind>)> + Clone,
        options: &Options,
        delimiter: u8,
        is_padded: bool,
    ) -> Self {
        let of_kind = |wanted| cells.clone().filter(move |(_, kind)| kind.is_none_or(|kind| kind == wanted));
        let shows = |order| of_kind(FieldKind::Time).any(|(cell, _)| only(DateOrder::BOTH, order, |o| o.read(cell)));
        let date_order = only_one(DateOrder::BOTH, shows);
        let shows = |mark| of_kind(FieldKind::Number).any(|(cell, _)| only(DecimalMark::BOTH, mark, |m| m.read(cell)));
        // Semicolons are what spreadsheets use where a point can part thousands.
        let usual = (delimiter != b';').then_some(DecimalMark::Point);
        let decimal_mark = only_one(DecimalMark::BOTH, shows).or(usual);
        Self {
            date_order: options.date_order.or(date_order),
            decimal_mark: options.decimal_mark.or(decimal_mark),
            is_padded,
        }
    }

    /// A cell that does not fit `kind` is written as text, for the storage to refuse. It fails only on a doubt.
    pub(super) fn write(&self, cell: &str, kind: Option<FieldKind>, out: &mut Vec<u8>) -> Result<(), &'static str> {
        let trimmed = cell.trim();
        let text = if self.is_padded { trimmed } else { cell };
        let is = |words: &[&str]| words.iter().any(|word| word.eq_ignore_ascii_case(trimmed));
        let value = match kind {
            Some(FieldKind::OptionalText | FieldKind::Any) if text.is_empty() => Json::Bare("null".into()),
            Some(FieldKind::Text | FieldKind::OptionalText) => Json::Text(text.into()),
            Some(FieldKind::Any) if is_exact_number(text) || ["true", "false"].contains(&text) => {
                Json::Bare(text.into())
            }
            Some(FieldKind::Any) => structure(text).unwrap_or(Json::Text(text.into())),
            // Only the rest of its column shows whether `NA` is text.
            None if !trimmed.is_empty() && means_nothing(trimmed) => Json::Text(trimmed.into()),
            _ if means_nothing(trimmed) => Json::Bare("null".into()),
            Some(FieldKind::Boolean) if is(&["1", "t", "y", "yes"]) => Json::Bare("true".into()),
            Some(FieldKind::Boolean) if is(&["0", "f", "n", "no"]) => Json::Bare("false".into()),
            Some(FieldKind::Boolean | FieldKind::Number) | None if is(&["true", "false"]) => {
                Json::Bare(trimmed.to_ascii_lowercase().into())
            }
            Some(FieldKind::Number) => match self.number(trimmed)?.map(without_last_zeros) {
                Some(number) if is_exact_number(&number) => Json::Bare(number),
                // R writes 100000 as `1e+05`.
                Some(number) if number.contains(['e', 'E']) && serde_json::from_str::<f64>(&number).is_ok() => {
                    Json::Bare(number)
                }
                number => Json::Text(number.unwrap_or(trimmed.into())),
            },
            Some(FieldKind::Time) => Json::Text(self.date(trimmed)?.unwrap_or(trimmed.into())),
            Some(FieldKind::Structure) => structure(trimmed).unwrap_or(Json::Text(trimmed.into())),
            Some(FieldKind::Boolean | FieldKind::Identifier) => Json::Text(trimmed.into()),
            None => self.guess(trimmed)?.unwrap_or(Json::Text(text.into())),
        };
        match value {
            Json::Bare(json) => out.extend_from_slice(json.as_bytes()),
            // Writing to memory cannot fail.
            Json::Text(text) => _ = serde_json::to_writer(out, &text),
        }
        Ok(())
    }

    fn guess<'c>(&self, cell: &'c str) -> Result<Option<Json<'c>>, &'static str> {
        let Some(number) = self.number(cell)? else { return Ok(self.date(cell)?.map(Json::Text)) };
        Ok(match number.as_bytes() {
            // Postal codes and telephone numbers.
            [b'0', b'0'..=b'9', ..] | [b'+', ..] => None,
            _ if serde_json::from_str::<f64>(&number).is_ok() => Some(Json::Bare(number)),
            _ => number.parse().ok().and_then(serde_json::Number::from_f64).map(|n| Json::Bare(n.to_string().into())),
        })
    }

    fn number<'c>(&self, cell: &'c str) -> Result<Option<Cow<'c, str>>, &'static str> {
        let doubt = "expected `--decimal-mark point` or `comma` to say what this means";
        settle(DecimalMark::BOTH, self.decimal_mark, |mark| mark.read(cell)).ok_or(doubt)
    }

    fn date<'c>(&self, cell: &str) -> Result<Option<Cow<'c, str>>, &'static str> {
        let doubt = "expected `--date-order dmy` or `mdy` to say what this means";
        settle(DateOrder::BOTH, self.date_order, |order| order.read(cell).map(Cow::Owned)).ok_or(doubt)
    }
}

enum Json<'c> {
    Bare(Cow<'c, str>),
    Text(Cow<'c, str>),
}

/// The one of `both` that `holds`, if only one does.
fn only_one<W: Copy>(both: [W; 2], holds: impl Fn(W) -> bool) -> Option<W> {
    let [first, second] = both.map(|way| holds(way).then_some(way));
    first.xor(second)
}

/// Whether a cell can be read in `way`, and not in the other.
fn only<W: Copy + PartialEq, T>(both: [W; 2], way: W, read: impl Fn(W) -> Option<T>) -> bool {
    only_one(both, |way| read(way).is_some()) == Some(way)
}

/// What a cell gives in the `known` way, or else in any. `None` if the ways give different values.
fn settle<W, T: PartialEq>(both: [W; 2], known: Option<W>, read: impl Fn(W) -> Option<T>) -> Option<Option<T>> {
    if let Some(way) = known {
        return Some(read(way));
    }
    match both.map(read) {
        [Some(first), Some(second)] if first != second => None,
        [first, second] => Some(first.or(second)),
    }
}

fn is_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether it is a number in JSON, and is spelled the same once it has been read as one.
fn is_exact_number(text: &str) -> bool {
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, "1"));
    let is_plain_whole = !whole.is_empty() && is_digits(whole) && (whole == "0" || !whole.starts_with('0'));
    let is_plain_fraction = !fraction.is_empty() && is_digits(fraction) && !fraction.ends_with('0');
    is_plain_whole && is_plain_fraction && text != "-0" && (whole == unsigned || unsigned.len() <= 16)
}

/// pandas writes `7.0` in a column of integers that has gaps.
fn without_last_zeros(number: Cow<'_, str>) -> Cow<'_, str> {
    match number.split_once('.') {
        Some((whole, fraction))
            if whole.ends_with(|c: char| c.is_ascii_digit()) && fraction.bytes().all(|b| b == b'0') =>
        {
            whole.to_owned().into()
        }
        _ => number,
    }
}

fn structure(cell: &str) -> Option<Json<'_>> {
    let is_json = cell.starts_with(['[', '{']) && serde_json::from_str::<IgnoredAny>(cell).is_ok();
    is_json.then(|| Json::Bare(cell.replace(['\r', '\n'], " ").into()))
}

impl DecimalMark {
    const BOTH: [Self; 2] = [Self::Point, Self::Comma];

    /// The number with a point, and with nothing between its thousands.
    fn read(self, cell: &str) -> Option<Cow<'_, str>> {
        let (mark, other) = if self == Self::Point { ('.', ',') } else { (',', '.') };
        let unsigned = cell.strip_prefix(['-', '+']).unwrap_or(cell);
        let (digits, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
        let (whole, fraction) = digits.split_once(mark).unwrap_or((digits, ""));
        if whole.is_empty() && fraction.is_empty() || !is_digits(fraction) || exponent.parse::<i16>().is_err() {
            return None;
        }
        if is_digits(whole) {
            return Some(if self == Self::Point { cell.into() } else { cell.replace(mark, ".").into() });
        }
        let parting = [other, '\u{a0}', '\u{202f}', '\'', '’'];
        let mut groups = whole.split(parting);
        let first = groups.next().filter(|first| (1..=3).contains(&first.len()) && !first.starts_with('0'))?;
        let is_grouped = is_digits(first) && groups.all(|group| group.len() == 3 && is_digits(group));
        is_grouped.then(|| cell.replace(parting, "").replace(mark, ".").into())
    }
}

impl DateOrder {
    const BOTH: [Self; 2] = [Self::Dmy, Self::Mdy];

    /// A date whose year is last, with its year first.
    fn read(self, cell: &str) -> Option<String> {
        let (first, rest) = cell.split_once(['/', '-']).filter(|(first, _)| first.len() <= 2)?;
        let (second, rest) = rest.split_once(['/', '-'])?;
        let (year, clock) = rest.split_at_checked(4).filter(|(year, _)| is_digits(year))?;
        let (day, month) = if self == Self::Dmy { (first, second) } else { (second, first) };
        let (day, month) = (day.parse::<u8>().ok()?, month.parse::<u8>().ok()?);
        let is_date = (1..=31).contains(&day) && (1..=12).contains(&month);
        (is_date && (clock.is_empty() || clock.starts_with([' ', ',', 'T'])))
            .then(|| format!("{year}-{month:02}-{day:02}{clock}"))
    }
}
