//! Deletes. One must take the same rows out of a storage and out of each of its rollups.

use nitrox_decode::scalars;
use nitrox_language::{Error, Expr};
use nitrox_planner::catalog::{Catalog, Deletable, Storage};

use super::Checker;
use super::expression::is_stand_in;
use super::storage::{Checked, lineage};

pub(super) fn check<'a>(
    cx: Checker<'a>,
    catalog: &Catalog<'a>,
    storages: &[Checked<'a>],
    index: usize,
) -> Option<Deletable<'a>> {
    let checked = &storages[index];
    let (spec, at) = (checked.definition.spec.deletes.as_ref()?, checked.definition.at().key("deletes"));
    let entity = catalog.storage_entities.iter().find(|entity| entity.storage == index);
    let tenant_columns = entity.map_or(&[][..], |entity| entity.tenant_columns);
    let chosen = spec.by.iter().enumerate().map(|(position, name)| (at.key("by").item(position), name.as_str()));
    let columns: Vec<_> = (tenant_columns.iter().map(|name| (at.name(), *name)))
        .chain(chosen.filter(|(_, name)| !tenant_columns.contains(name)))
        .filter(|(at, name)| {
            let Some(column) = at.check(name, checked.scope(cx).column(name)) else { return false };
            if !scalars::has_literals(column.ty) && !is_stand_in(column.ty) {
                at.fail(format!("rows cannot be chosen by `{name}`, which is {}", column.ty));
            }
            true
        })
        .collect();
    if tenant_columns.is_empty() && spec.by.is_empty() {
        at.name().fail("the storage has no tenant columns, so `by` must name a column");
    }

    let mut tables = Vec::new();
    for (derived, Checked { storage, .. }) in storages.iter().enumerate() {
        let mut path: Vec<_> = lineage(storages, derived).collect();
        if path.pop() != Some(index) || !storage.owns_table {
            continue;
        }
        let names = columns.iter().map(|&(at, name)| {
            let kept = path.iter().try_rfold(name, |name, step| kept_as(&storages[*step].storage, name));
            kept.unwrap_or_else(|| {
                let hint = format!("give `{}` that column, and add it to its `order_by`", storage.name);
                let message =
                    format!("the rollup `{}` lacks `{name}`, so it would keep the deleted rows", storage.name);
                at.report(Error::new(message).hint(hint));
                name
            })
        });
        tables.push((storage.table.name, cx.arena.slice(&names.collect::<Vec<_>>())));
    }
    Some(Deletable {
        columns: cx.arena.alloc_slice_fill_iter(columns.iter().map(|(_, name)| *name)),
        tenant_columns,
        max_rows: spec.max_rows,
        tables: cx.arena.slice(&tables),
    })
}

/// The column in which `storage` keeps its source's column `name`, unchanged and apart from other values.
fn kept_as<'a>(storage: &Storage<'a>, name: &'a str) -> Option<&'a str> {
    let Some(rollup) = storage.rollup else { return Some(name) };
    let column = rollup.dimensions.iter().find(|dimension| dimension.from == Expr::Column(name))?.column;
    (!storage.table.mixes_dimensions() || storage.table.order_by.contains(&Expr::Column(column))).then_some(column)
}
