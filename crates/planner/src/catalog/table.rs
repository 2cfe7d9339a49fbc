//! A table, as it is created.

use nitrox_language::{Expr, Type};

#[derive(Clone, Copy, Debug)]
pub struct Table<'a> {
    pub name: &'a str,
    /// The name of the `Distributed` table over it, on a cluster.
    pub distributed: &'a str,
    /// Nested columns appear as their arrays.
    pub columns: &'a [TableColumn<'a>],
    pub indexes: &'a [Index<'a>],
    pub engine: Engine<'a>,
    /// Where its replicas meet in Keeper, if it is replicated. Definitions leave that to the cluster.
    pub keeper_path: Option<&'a str>,
    pub partition_by: &'a [Expr<'a>],
    /// Empty where it is the whole sort key.
    pub primary_key: &'a [Expr<'a>],
    pub order_by: &'a [Expr<'a>],
    pub sample_by: Option<Expr<'a>>,
    pub shard_by: Option<Expr<'a>>,
    pub ttl: Option<Expr<'a>>,
    pub settings: &'a [(&'a str, Expr<'a>)],
}

#[derive(Clone, Copy, Debug)]
pub struct TableColumn<'a> {
    pub name: &'a str,
    pub ty: Type<'a>,
    pub computed: Option<Computed<'a>>,
    pub codecs: &'a [Expr<'a>],
    pub ttl: Option<Expr<'a>>,
    /// The name under which a table may still have it.
    pub renamed_from: Option<&'a str>,
}

/// A value that ClickHouse works out when a row is inserted.
#[derive(Clone, Copy, Debug)]
pub enum Computed<'a> {
    /// Where the insert leaves the column out.
    Default(Expr<'a>),
    Materialized(Expr<'a>),
}

#[derive(Clone, Copy, Debug)]
pub struct Index<'a> {
    pub name: &'a str,
    pub expr: Expr<'a>,
    /// Such as `minmax` or `bloom_filter(0.01)`.
    pub kind: Expr<'a>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Engine<'a> {
    MergeTree,
    /// With the column whose highest value wins.
    Replacing(Option<&'a str>),
    Summing,
    Aggregating,
    /// It has no rows of its own, and reads those of these tables.
    /// The flag says whether any of them keeps versions.
    Merge(&'a [&'a str], bool),
    /// It stands for a table on each shard. With the name of ClickHouse's cluster, and that of the table.
    Distributed(&'a str, &'a str),
}

impl Engine<'_> {
    /// Whether a row's older versions can be read until they are merged away.
    pub fn keeps_versions(self) -> bool {
        matches!(self, Self::Replacing(_) | Self::Merge(_, true))
    }
}

impl<'a> Table<'a> {
    /// ClickHouse needs this, from 26.7 on, to merge rows that differ in a column outside the sort key.
    pub const MIXING_SETTING: &'static str = "allow_dimensions_outside_sorting_key";

    pub fn mixes_dimensions(&self) -> bool {
        self.settings.iter().any(|(name, _)| *name == Self::MIXING_SETTING)
    }

    pub(crate) fn has_bloom_filter(&self, expr: Expr<'_>) -> bool {
        self.indexes.iter().any(|index| index.expr == expr && index.kind.spelling() == Some("bloom_filter"))
    }

    /// A `MergeTree` with nothing but its columns and sort key.
    pub const fn new(name: &'a str, columns: &'a [TableColumn<'a>], order_by: &'a [Expr<'a>]) -> Self {
        Self {
            name,
            distributed: name,
            columns,
            indexes: &[],
            engine: Engine::MergeTree,
            keeper_path: None,
            partition_by: &[],
            primary_key: &[],
            order_by,
            sample_by: None,
            shard_by: None,
            ttl: None,
            settings: &[],
        }
    }
}

impl<'a> TableColumn<'a> {
    pub const fn new(name: &'a str, ty: Type<'a>) -> Self {
        Self { name, ty, computed: None, codecs: &[], ttl: None, renamed_from: None }
    }
}
