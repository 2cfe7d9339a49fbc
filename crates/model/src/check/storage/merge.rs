//! A storage that reads several others as one.

use nitrox_language::Type;
use nitrox_planner::catalog::{Column, Engine, Table, TableColumn, name_order};

use super::Checked;
use crate::check::Checker;
use crate::check::expression::is_stand_in;
use crate::source::At;
use crate::spec;

/// Its columns as queries know them, and its table.
pub(super) fn check<'a>(
    cx: Checker<'a>,
    name: &str,
    spec: &'a spec::Merge,
    at: At<'a>,
    earlier: &[Checked<'a>],
) -> (&'a [Column<'a>], Table<'a>) {
    let find = |(index, name): (usize, &String)| {
        let defined = cx.sources.storages.iter().map(|storage| storage.spec.name.as_str());
        cx.find(at.key("storages").item(index), "storage", name, defined)?;
        let source = earlier.iter().find(|checked| checked.storage.name == name)?;
        source.check_plain_rows(at.key("storages").item(index));
        Some(source)
    };
    let sources: Vec<_> = spec.storages.iter().enumerate().filter_map(find).collect();
    if spec.storages.is_empty() || spec.columns.is_empty() {
        at.fail("a merge needs storages and columns");
    }

    let mut columns = Vec::new();
    for (index, name) in spec.columns.iter().enumerate() {
        let at = at.key("columns").item(index);
        let Some(whole) = common(cx, &sources, at, name).filter(|_| !spec.columns[..index].contains(name)) else {
            continue;
        };
        let is_in_all = |promotion| {
            sources
                .iter()
                .all(|source| source.storage.column(name).is_some_and(|column| column.promotions.contains(promotion)))
        };
        let promotions: Vec<_> = whole
            .promotions
            .iter()
            .filter(|to| spec.columns.iter().any(|name| name == to.column) && is_in_all(to))
            .copied()
            .collect();
        let hash_index =
            whole.hash_index.filter(|hashes| sources.iter().all(|source| source.storage.column(hashes).is_some()));
        columns.push(Column { promotions: cx.arena.slice(&promotions), hash_index, ..whole });
        let fields = if let Type::Nested(fields) = whole.ty { fields } else { &[] };
        let arrays = fields.iter().map(|(field, _)| cx.format(format_args!("{name}.{field}")));
        columns.extend(arrays.chain(hash_index).filter_map(|name| common(cx, &sources, at, name)));
    }

    let stored = columns.iter().filter(|column| !matches!(column.ty, Type::Nested(_)));
    let stored: Vec<_> = stored.map(|column| TableColumn::new(column.name, column.ty)).collect();
    let tables = || sources.iter().map(|source| source.storage.table);
    let table = Table {
        distributed: cx.format(format_args!("{name}_dist")),
        engine: Engine::Merge(
            cx.arena.alloc_slice_fill_iter(tables().map(|table| table.name)),
            tables().any(|table| table.engine.keeps_versions()),
        ),
        sample_by: tables().map(|table| table.sample_by).reduce(|first, other| other.and(first)).flatten(),
        ..Table::new(cx.format(format_args!("{name}_local")), cx.arena.slice(&stored), &[])
    };
    columns.sort_by_key(|column| name_order(column.name));
    (cx.arena.slice(&columns), table)
}

/// The first source's column, with a type that holds the values of every source.
fn common<'a>(cx: Checker<'a>, sources: &[&Checked<'a>], at: At<'a>, name: &'a str) -> Option<Column<'a>> {
    let found: Vec<_> =
        sources.iter().map(|source| at.check(name, source.scope(cx).column(name))).collect::<Option<_>>()?;
    let first = **found.first()?;
    for (source, other) in sources.iter().zip(&found).filter(|(_, other)| !is_stand_in(other.ty)) {
        let (here, there) = (sources[0].storage.name, source.storage.name);
        if other.ty.bare() != first.ty.bare() && !is_stand_in(first.ty) {
            at.fail(format!("`{name}` is {} in `{here}` and {} in `{there}`", first.ty, other.ty));
        } else if other.hex != first.hex {
            at.fail(format!("`{name}` is shown as `hex` in only one of `{here}` and `{there}`"));
        }
    }
    let private = found.iter().any(|column| column.private);
    Some(Column {
        private,
        ty: found.iter().map(|column| column.ty).find(|ty| ty.is_nullable()).unwrap_or(first.ty),
        ..first
    })
}
