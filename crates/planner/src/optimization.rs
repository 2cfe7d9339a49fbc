//! The rewrites that change only what a query costs. Each can be switched off, to measure it or to
//! check that it is harmless.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Optimization {
    Rollups,
    Casts,
    Assumptions,
    SliceFirst,
    ArrayFilter,
    ArrayIndex,
    HashIndex,
    Prewhere,
    SemiJoin,
    TimeSplit,
    ColumnSplit,
    GroupSplit,
}

impl Optimization {
    /// Each with the name that requests and explanations use.
    pub const ALL: [(&str, Self); 12] = [
        ("rollups", Self::Rollups),
        ("casts", Self::Casts),
        ("assumptions", Self::Assumptions),
        ("slice_first", Self::SliceFirst),
        ("array_filter", Self::ArrayFilter),
        ("array_index", Self::ArrayIndex),
        ("hash_index", Self::HashIndex),
        ("prewhere", Self::Prewhere),
        ("semi_join", Self::SemiJoin),
        ("time_split", Self::TimeSplit),
        ("column_split", Self::ColumnSplit),
        ("group_split", Self::GroupSplit),
    ];
}
