//! A storage: a table, and the properties of its columns from which rewrites follow.

use nitrox_language::{Expr, Type};

use super::{Rollup, Table, name_order};

#[derive(Clone, Copy, Debug)]
pub struct Storage<'a> {
    pub name: &'a str,
    /// The storages of one set are always on the same clusters.
    pub set: &'a str,
    pub table: Table<'a>,
    /// False for a twin, which reads the table of another storage.
    pub owns_table: bool,
    /// In [`name_order`]. A nested column is listed, and so is each of its arrays.
    pub columns: &'a [Column<'a>],
    pub properties: Properties,
    /// Conditions that every read adds.
    pub filter: &'a [Expr<'a>],
    /// Whether every read drops the older versions of rows.
    pub r#final: bool,
    /// Conditions that hold for every row, and so need no testing.
    pub assumptions: &'a [Expr<'a>],
    /// Columns whose conditions are worth testing before other columns are read, best first.
    pub prewhere: &'a [&'a str],
    pub query_settings: &'a [(&'a str, &'a str)],
    /// Whether it takes the query log.
    pub records_queries: bool,
    pub rollup: Option<Rollup<'a>>,
}

/// What any of a storage's columns has. A rule that follows from something which none has need not look at a query.
#[derive(Clone, Copy, Debug)]
pub struct Properties {
    pub promotions: bool,
    pub hash_index: bool,
    /// `hex` or `empty_is_null`.
    pub presentation: bool,
    pub private: bool,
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
    /// A tenant's token cannot read it.
    pub private: bool,
    /// Keys of this key/value column that have a column of their own.
    pub promotions: &'a [Promotion<'a>],
    /// The indexed column that holds a hash of each of this column's pairs.
    pub hash_index: Option<&'a str>,
    /// Arrays of this nested column whose items stay together when `arrayJoin` takes all of them.
    pub joined_together: &'a [&'a str],
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Promotion<'a> {
    pub key: &'a str,
    pub column: &'a str,
}

impl<'a> Storage<'a> {
    pub fn column(&self, name: &str) -> Option<&'a Column<'a>> {
        let found = self.columns.binary_search_by_key(&name_order(name), |column| name_order(column.name));
        found.ok().map(|index| &self.columns[index])
    }

    pub fn is_private(&self, name: &str) -> bool {
        self.column(name).is_some_and(|column| column.private)
    }

    pub fn reads_private(&self, expr: Expr<'_>) -> bool {
        expr.any(&|node| node.column().is_some_and(|name| self.is_private(name)))
    }

    /// The column that `node` is, if it is a bare one.
    pub(crate) fn column_of(&self, node: Expr<'_>) -> Option<&'a Column<'a>> {
        if let Expr::Column(name) = node { self.column(name) } else { None }
    }
}

impl Properties {
    pub fn of(columns: &[Column<'_>]) -> Self {
        Self {
            promotions: columns.iter().any(|column| !column.promotions.is_empty()),
            hash_index: columns.iter().any(|column| column.hash_index.is_some()),
            presentation: columns.iter().any(|column| column.hex || column.empty_is_null),
            private: columns.iter().any(|column| column.private),
        }
    }
}

impl<'a> Column<'a> {
    /// A column that no rewrite concerns.
    pub const fn plain(name: &'a str, ty: Type<'a>) -> Self {
        Self {
            name,
            ty,
            hex: false,
            empty_is_null: false,
            absent_is_null: false,
            private: false,
            promotions: &[],
            hash_index: None,
            joined_together: &[],
        }
    }
}
