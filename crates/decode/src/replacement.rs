//! What a replacement hook returns: a change to stored rows, as data.

use crate::Value;

/// Some rows of one tenant, and what becomes of them. Applying it twice must do no more than applying it once.
#[derive(Debug)]
pub struct Replacement<'a> {
    /// The value of the storage's `replacements.tenant` column.
    pub tenant: Value<'a>,
    /// What a row must meet, besides the tenant and the storage's `filter`.
    pub rows: Vec<Match<'a>>,
    /// Without any, no row is rewritten.
    pub changes: Vec<Change<'a>>,
    /// Values of the storage's `replacements.retire` column that the old rows have and no new row has.
    /// Leaving those out is cheaper for a query than `FINAL`. Without `changes`, they are hidden for a time.
    pub retires: Vec<u64>,
}

/// A condition on a row. Values are read as a message's are for that column.
#[derive(Debug)]
pub enum Match<'a> {
    OneOf(ColumnName, &'a [Value<'a>]),
    AtLeast(ColumnName, Value<'a>),
    AtMost(ColumnName, Value<'a>),
    /// The nested key/value column has this key.
    HasKey(ColumnName, &'a str),
}

#[derive(Debug)]
pub enum Change<'a> {
    /// The column cannot be part of a key of the table, or the new row would not replace the old.
    Set(ColumnName, Value<'a>),
    /// Takes a key out of a nested key/value column, and empties any column that is promoted from it.
    RemoveKey(ColumnName, &'a str),
    /// Empties every column that is not set, and that the table does not need to place and expire the row.
    Erase,
}

#[derive(Clone, Copy, Debug)]
pub struct ColumnName(&'static str);

/// Names a column. Call it with a literal in the hook's file, where the build checks the name.
pub const fn column(name: &'static str) -> ColumnName {
    ColumnName(name)
}

impl ColumnName {
    pub fn as_str(self) -> &'static str {
        self.0
    }
}
