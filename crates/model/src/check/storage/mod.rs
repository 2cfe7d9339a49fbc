//! Storages: their columns, their tables, and what derives one from another.

mod columns;
mod merge;
mod privacy;
mod rollup;
mod sources;
mod table;
mod types;

use std::collections::HashMap;

use nitrox_language::{Error, Expr};
use nitrox_planner::catalog::{Properties, Storage, Table};

pub(super) use self::columns::{Declared, Leaf, constant};
use self::sources::{break_cycle, parent_of, sources_of};
use super::expression::Scope;
use super::{Checker, check_name};
use crate::source::{At, Definition};
use crate::spec::{self, Setting};

/// A storage, with what later checks need to know of its definition.
pub(super) struct Checked<'a> {
    pub(super) storage: Storage<'a>,
    pub(super) definition: &'a Definition<spec::Storage>,
    pub(super) declared: Vec<Declared<'a>>,
    /// The storage that this one is a rollup or a twin of.
    pub(super) parent: Option<usize>,
}

impl<'a> Checked<'a> {
    pub(super) fn scope(&self, cx: Checker<'a>) -> Scope<'a, 'a> {
        Scope { cx, storage: self.storage.name, columns: self.storage.columns }
    }

    /// A twin or a merge reads rows as they are, so it would count one once for each granularity.
    fn check_plain_rows(&self, at: At<'_>) {
        if self.storage.rollup.is_some_and(|rollup| rollup.granularities.is_some() || !rollup.states.is_empty()) {
            at.fail("a rollup with `granularities` or states can be read only under its own name");
        }
    }
}

/// The storage at `index`, and then each one that it derives from.
pub(super) fn lineage(storages: &[Checked<'_>], index: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(index), |index| storages[*index].parent)
}

/// Checks each storage after the one that it derives from, and returns them in that order.
pub(super) fn check_all(cx: Checker<'_>) -> Vec<Checked<'_>> {
    let mut checked: Vec<Checked<'_>> = Vec::new();
    let mut waiting: Vec<_> = cx.sources.storages.iter().collect();
    while !waiting.is_empty() {
        let position = |name: &str| checked.iter().position(|other| other.storage.name == name);
        let is_ready = |definition: &&Definition<spec::Storage>| {
            sources_of(definition).all(|(_, source)| waiting.iter().all(|other| other.spec.name != source))
        };
        let next = waiting.iter().position(is_ready).unwrap_or_else(|| break_cycle(&waiting));
        let definition = waiting.remove(next);
        let parent = parent_of(definition).and_then(|(at, parent)| {
            cx.find(at, "storage", parent, cx.sources.storages.iter().map(|other| other.spec.name.as_str()));
            position(parent)
        });
        checked.push(check(cx, definition, parent, &checked));
    }
    unique_tables(&checked);
    checked
}

fn check<'a>(
    cx: Checker<'a>,
    definition: &'a Definition<spec::Storage>,
    parent: Option<usize>,
    earlier: &[Checked<'a>],
) -> Checked<'a> {
    let (spec, at) = (&definition.spec, definition.at());
    check_keys(definition);
    if let Some(parent) = parent.filter(|_| spec.twin_of.is_some()) {
        earlier[parent].check_plain_rows(at.key("twin_of"));
        let storage = Storage { name: &spec.name, owns_table: false, rollup: None, ..earlier[parent].storage };
        return Checked { storage, definition, declared: Vec::new(), parent: Some(parent) };
    }

    let mut declared = columns::declare(cx, spec, at);
    let rollup = parent.map(|source| rollup::derive(cx, definition, source, &earlier[source], &mut declared));
    let merged = spec.merge_of.as_ref().map(|merge| merge::check(cx, &spec.name, merge, at.key("merge_of"), earlier));
    let columns = merged.map_or_else(|| columns::for_queries(cx, &spec.name, &declared), |(columns, _)| columns);
    let scope = Scope { cx, storage: &spec.name, columns };
    let table = match (merged, &spec.table) {
        (Some((_, table)), _) => table,
        (_, Some(table)) => table::check(scope, table, at.key("table"), &declared),
        _ => Table::new("", &[], &[]),
    };
    let conditions = |key, texts: &'a [String]| {
        let parsed =
            texts.iter().enumerate().filter_map(|(index, text)| scope.parse_plain(at.key(key).item(index), text));
        cx.arena.slice(&parsed.collect::<Vec<Expr<'a>>>())
    };
    for (index, name) in spec.prewhere.iter().enumerate() {
        at.key("prewhere").item(index).check(name, scope.column(name));
    }
    if spec.r#final && spec.table.as_ref().is_some_and(|table| !table.engine.starts_with("Replacing")) {
        at.key("final").fail("only a `ReplacingMergeTree` has versions of rows");
    }
    spec.storage_set.iter().for_each(|name| check_name(at.key("storage_set"), name));
    let source = sources_of(definition).find_map(|(_, name)| earlier.iter().find(|other| other.storage.name == name));
    let storage = Storage {
        name: &spec.name,
        set: source.map_or(spec.storage_set.as_ref().unwrap_or(&spec.name), |source| source.storage.set),
        table,
        owns_table: true,
        columns,
        properties: Properties::of(columns),
        filter: conditions("filter", spec.filter.as_slice()),
        r#final: spec.r#final,
        records_queries: spec.records_queries,
        assumptions: conditions("assume", &spec.assume),
        prewhere: cx.names(&spec.prewhere),
        query_settings: cx.arena.alloc_slice_fill_iter(spec.query_settings.iter().map(|(name, value)| match value {
            Setting::Number(number) => (name.as_str(), cx.format(format_args!("{number}"))),
            Setting::Text(text) => (name.as_str(), text.as_str()),
        })),
        rollup: rollup.map(|rollup| rollup::fit_to_table(definition, rollup, &table)),
    };
    let columns = privacy::spread(cx, &storage, parent.map(|source| &earlier[source].storage));
    Checked {
        storage: Storage { columns, properties: Properties::of(columns), ..storage },
        definition,
        declared,
        parent,
    }
}

/// Reports the keys that this sort of storage cannot have, and those that it lacks.
fn check_keys(definition: &Definition<spec::Storage>) {
    const OF_ANY: [&str; 3] = ["kind", "name", "description"];
    const OF_MERGES: [&str; 4] = ["merge_of", "filter", "prewhere", "query_settings"];
    const OF_ROLLUPS_ONLY: [&str; 3] = ["where", "names", "granularities"];
    const NOT_OF_ROLLUPS: [&str; 8] = [
        "message",
        "stream",
        "filter",
        "records_queries",
        "replacements",
        "deletes",
        "outlives_ceiling",
        "storage_set",
    ];

    let (spec, at) = (&definition.spec, definition.at());
    for (key, value) in at.entries().filter(|(key, _)| !OF_ANY.contains(key)) {
        let (is_allowed, why) = match spec {
            spec::Storage { twin_of: Some(_), .. } => (key == "twin_of", "a twin is its storage in all but name"),
            spec::Storage { merge_of: Some(_), .. } => {
                (OF_MERGES.contains(&key), "a merge reads the tables of other storages")
            }
            spec::Storage { rollup_of: Some(_), .. } => {
                (!NOT_OF_ROLLUPS.contains(&key), "a rollup's rows come from its source")
            }
            _ => (!OF_ROLLUPS_ONLY.contains(&key), "the storage is no rollup"),
        };
        if !is_allowed {
            value.name().fail(format!("{why}, so it has no `{key}`"));
        }
    }
    if spec.twin_of.is_none() && spec.merge_of.is_none() && (spec.table.is_none() || spec.columns.is_empty()) {
        at.key("name").fail("a storage needs `table` and `columns`");
    }
}

fn unique_tables(storages: &[Checked<'_>]) {
    let mut owners = HashMap::new();
    for Checked { storage, definition, .. } in storages.iter().filter(|checked| checked.storage.owns_table) {
        let names = [("name", Some(storage.table.name)), ("view", storage.rollup.map(|rollup| rollup.view))];
        // A name that follows from a wrong one is no mistake of its own.
        let is_new = !storage.table.name.starts_with("nitrox_") && !owners.contains_key(storage.table.name);
        let names = names.into_iter().chain([("distributed", is_new.then_some(storage.table.distributed))]);
        for (key, name) in names.filter_map(|(key, name)| Some((key, name.filter(|name| !name.is_empty())?))) {
            let at = definition.at().key("table").key(key);
            if name.starts_with("nitrox_") {
                at.fail("tables whose names start with `nitrox_` are the engine's own");
            }
            if let Some(owner) = owners.insert(name, storage.name).filter(|owner| *owner != storage.name) {
                at.report(
                    Error::new(format!("`{name}` belongs to the storage `{owner}`"))
                        .hint(format!("to read the same table, write `twin_of: {owner}`")),
                );
            }
        }
    }
}
