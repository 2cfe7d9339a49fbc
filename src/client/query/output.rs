//! An answer as a table, as JSON lines or as CSV. Numbers keep the server's spelling, so none loses digits.

use std::borrow::Cow;
use std::collections::HashMap;

use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;
use unicode_width::UnicodeWidthStr;

use crate::terminal::printable;

/// What makes a spreadsheet read a cell as a formula, in narrow and wide forms.
const FORMULA_SIGNS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];
/// A spreadsheet that expects another separator than the comma starts a cell after these, even between quotes.
const CELL_BREAKS: [char; 4] = [';', '\t', '\r', '\n'];
/// A longer value pushes the rest of its row aside, and does not widen the others.
const WIDEST_COLUMN: usize = 100;

type Row<'a> = HashMap<String, &'a RawValue>;

#[derive(Deserialize)]
pub(super) struct Answer<'a> {
    meta: Vec<Column>,
    #[serde(borrow)]
    data: Vec<Row<'a>>,
    totals: Option<Row<'a>>,
}

#[derive(Deserialize)]
struct Column {
    name: String,
}

enum Cell<'a> {
    Null,
    Number(&'a str),
    Text(Cow<'a, str>),
}

impl<'a> Answer<'a> {
    pub(super) fn rows(&self) -> usize {
        self.data.len()
    }

    pub(super) fn table(&self) -> String {
        let rows: Vec<Vec<_>> = self.data.iter().chain(&self.totals).map(|row| self.cells(row).collect()).collect();
        let show = |cell: &Cell<'_>| match cell {
            Cell::Null => "NULL".to_owned(),
            Cell::Number(digits) => (*digits).to_owned(),
            Cell::Text(text) => printable(text.as_bytes()),
        };
        let mut lines = vec![self.names().map(|name| show(&name)).collect::<Vec<_>>()];
        lines.extend(rows.iter().map(|row| row.iter().map(show).collect()));
        let layout = |column: usize| {
            let width = lines.iter().map(|line| line[column].width()).max().unwrap_or(0).min(WIDEST_COLUMN);
            (width, rows.iter().any(|row| matches!(row[column], Cell::Number(_))))
        };
        let layout: Vec<_> = (0..self.meta.len()).map(layout).collect();
        let rule: Vec<_> = layout.iter().map(|(width, _)| "-".repeat(*width)).collect();
        if self.totals.is_some() {
            lines.insert(lines.len() - 1, rule.clone());
        }
        lines.insert(1, rule);
        let pad = |(text, &(width, is_number)): (&String, &(usize, bool))| {
            let space = " ".repeat(width.saturating_sub(text.width()));
            if is_number { space + text } else { text.clone() + &space }
        };
        let join = |line: &Vec<_>| line.iter().zip(&layout).map(pad).collect::<Vec<_>>().join("  ");
        lines.iter().map(|line| join(line).trim_end().to_owned() + "\n").collect()
    }

    pub(super) fn json_lines(&self) -> String {
        let line = |row: &Row<'a>| {
            let fields = self.meta.iter().map(|column| format!("{}:{}", json!(column.name), column.of(row)));
            format!("{{{}}}\n", fields.collect::<Vec<_>>().join(","))
        };
        self.data.iter().map(line).collect()
    }

    pub(super) fn csv(&self) -> String {
        fn line<'c>(cells: impl Iterator<Item = Cell<'c>>) -> String {
            let fields = cells.map(|cell| match cell {
                Cell::Null => String::new(),
                Cell::Number(digits) => digits.to_owned(),
                Cell::Text(text) => format!("\"{}\"", without_formulas(&text).replace('"', "\"\"")),
            });
            // Readers skip an empty line, and with it a row whose only value is NULL.
            Some(fields.collect::<Vec<_>>().join(",")).filter(|line| !line.is_empty()).unwrap_or("\"\"".into()) + "\r\n"
        }
        std::iter::once(line(self.names())).chain(self.data.iter().map(|row| line(self.cells(row)))).collect()
    }

    fn names(&self) -> impl Iterator<Item = Cell<'_>> {
        self.meta.iter().map(|column| Cell::Text(column.name.as_str().into()))
    }

    fn cells(&self, row: &Row<'a>) -> impl Iterator<Item = Cell<'a>> {
        self.meta.iter().map(|column| match column.of(row) {
            "null" => Cell::Null,
            raw if raw.starts_with(|c: char| c == '-' || c.is_ascii_digit()) => Cell::Number(raw),
            raw => Cell::Text(serde_json::from_str::<String>(raw).map_or(raw.into(), Cow::from)),
        })
    }
}

impl Column {
    /// As JSON.
    fn of<'a>(&self, row: &Row<'a>) -> &'a str {
        row.get(&self.name).map_or("null", |value| value.get())
    }
}

fn without_formulas(text: &str) -> String {
    let is_skipped = |c: char| c.is_whitespace() || c.is_control() || c == '"';
    let guard = |piece: &str| if piece.trim_start_matches(is_skipped).starts_with(FORMULA_SIGNS) { "'" } else { "" };
    text.split_inclusive(CELL_BREAKS).flat_map(|piece| [guard(piece), piece]).collect()
}
