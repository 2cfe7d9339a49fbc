//! What is worked out from a private column is private.

use nitrox_planner::catalog::{Column, Computed, Storage};

use crate::check::Checker;

/// The columns of `storage`. `source` is what it is a rollup of.
pub(super) fn spread<'a>(cx: Checker<'a>, storage: &Storage<'a>, source: Option<&Storage<'a>>) -> &'a [Column<'a>] {
    let is_private = |expr| source.is_some_and(|source| source.reads_private(expr));
    let picks_by_private = storage.rollup.is_some_and(|rollup| rollup.conditions.iter().copied().any(is_private));
    let mut storage = *storage;
    loop {
        let derived = storage.rollup.iter().flat_map(|rollup| rollup.dimensions.iter().chain(rollup.measures));
        let derived = derived.filter(|derived| picks_by_private || is_private(derived.from));
        let computed = storage.table.columns.iter().filter(|column| {
            column
                .computed
                .is_some_and(|(Computed::Default(from) | Computed::Materialized(from))| storage.reads_private(from))
        });
        // A nested column can be read whole, so its arrays are private together.
        let group = |name: &'a str| name.split('.').next();
        let groups: Vec<_> =
            derived.map(|derived| derived.column).chain(computed.map(|column| column.name)).map(group).collect();
        let is_new = |column: &Column<'a>| !column.private && groups.contains(&group(column.name));
        if !storage.columns.iter().any(is_new) {
            return storage.columns;
        }
        let marked =
            storage.columns.iter().map(|column| Column { private: column.private || is_new(column), ..*column });
        storage.columns = cx.arena.alloc_slice_fill_iter(marked);
    }
}
