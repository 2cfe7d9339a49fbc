//! The ways in which a storage lets its stored rows be changed.

/// A storage that takes replacements.
#[derive(Clone, Copy, Debug)]
pub struct Replaceable<'a> {
    pub table: &'a str,
    /// A replacement is about the rows with one value of this column.
    pub tenant: &'a str,
    /// The integer column by whose values replaced rows can be left out.
    pub retire: Option<&'a str>,
}

/// A storage whose rows can be deleted.
#[derive(Clone, Copy, Debug)]
pub struct Deletable<'a> {
    /// The columns by which rows are chosen.
    pub columns: &'a [&'a str],
    /// Those of them that every request must name.
    pub tenant_columns: &'a [&'a str],
    pub max_rows: Option<u64>,
    /// The storage's table and then those of its rollups, each with its names for `columns`.
    pub tables: &'a [(&'a str, &'a [&'a str])],
}
