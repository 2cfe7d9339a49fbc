//! A storage: a table, and the properties of its columns from which rewrites follow.

use nitrox_language::{Expr, Type};

use super::{Grain, Table};

#[derive(Clone, Copy, Debug)]
pub struct Storage<'a> {
    pub name: &'a str,
    pub table: Table<'a>,
    /// False for a twin, which reads the table of another storage.
    pub owns_table: bool,
    /// Sorted by name. A nested column is listed, and so is each of its arrays.
    pub columns: &'a [Column<'a>],
    /// Conditions that every read adds.
    pub filter: &'a [Expr<'a>],
    /// Whether every read drops the older versions of rows.
    pub r#final: bool,
    /// Conditions that hold for every row, and so need no testing.
    pub assumptions: &'a [Expr<'a>],
    /// Columns whose conditions are worth testing before other columns are read, best first.
    pub prewhere: &'a [&'a str],
    pub query_settings: &'a [(&'a str, &'a str)],
    pub rollup: Option<Rollup<'a>>,
}

#[derive(Clone, Copy, Debug)]
pub struct Column<'a> {
    pub name: &'a str,
    pub ty: Type<'a>,
    /// Queries see this UUID or integer, or each of this array's, as hexadecimal digits.
    pub hex: bool,
    /// Queries see an empty string as NULL.
    pub empty_is_null: bool,
    /// A key that this key/value column lacks reads as NULL.
    pub absent_is_null: bool,
    /// Keys of this key/value column that have a column of their own.
    pub promotions: &'a [Promotion<'a>],
    /// The indexed column that holds a hash of each of this column's pairs.
    pub hash_index: Option<&'a str>,
}

#[derive(Clone, Copy, Debug)]
pub struct Promotion<'a> {
    pub key: &'a str,
    pub column: &'a str,
}

/// How a storage's rows are made from those of another, and how to read them in its place.
#[derive(Clone, Copy, Debug)]
pub struct Rollup<'a> {
    pub source: usize,
    /// The name of the materialized view.
    pub view: &'a str,
    pub dimensions: &'a [Derived<'a>],
    pub measures: &'a [Derived<'a>],
    pub buckets: &'a [Bucket<'a>],
    /// The measure that counts the rows which were first inserted.
    pub row_count: Option<&'a str>,
    /// For how many seconds rows are sure to be kept, if they expire.
    pub retention: Option<i64>,
}

#[derive(Clone, Copy, Debug)]
pub struct Derived<'a> {
    pub column: &'a str,
    /// The expression over the source that fills the column.
    pub from: Expr<'a>,
    /// The expression over the rollup that gives the value and type of `from`, if one is known.
    pub read: Option<Expr<'a>>,
}

/// A dimension that cuts a time column of the source.
#[derive(Clone, Copy, Debug)]
pub struct Bucket<'a> {
    pub source: &'a str,
    pub column: &'a str,
    pub grain: Grain,
    /// The bucket's start, as a `DateTime`.
    pub start: Expr<'a>,
}

impl<'a> Storage<'a> {
    pub fn column(&self, name: &str) -> Option<&'a Column<'a>> {
        let found = self.columns.binary_search_by(|column| column.name.cmp(name));
        found.ok().map(|index| &self.columns[index])
    }
}

impl<'a> Column<'a> {
    /// A column that no rewrite concerns.
    pub const fn plain(name: &'a str, ty: Type<'a>) -> Self {
        Self { name, ty, hex: false, empty_is_null: false, absent_is_null: false, promotions: &[], hash_index: None }
    }
}
