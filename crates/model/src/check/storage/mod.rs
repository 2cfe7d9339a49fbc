//! Storages: their columns, their tables, and what derives one from another.

mod columns;
mod rollup;
mod table;
mod types;

use std::collections::HashMap;

use nitrox_language::{Error, Expr};
use nitrox_planner::catalog::{Engine, Storage, Table};

pub(super) use self::columns::{Declared, Leaf, constant};
use super::Checker;
use super::expression::Scope;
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
            parent_of(definition).is_none_or(|(_, parent)| waiting.iter().all(|other| other.spec.name != parent))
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

fn parent_of(definition: &Definition<spec::Storage>) -> Option<(At<'_>, &str)> {
    let spec = &definition.spec;
    let (key, parent) = [("rollup_of", &spec.rollup_of), ("twin_of", &spec.twin_of)]
        .into_iter()
        .find_map(|(key, parent)| Some((key, parent.as_deref()?)))?;
    Some((definition.at().key(key), parent))
}

/// Reports a cycle among storages that all wait for one another, and picks one that is on it.
fn break_cycle(waiting: &[&Definition<spec::Storage>]) -> usize {
    let parent = |index: usize| {
        let name = parent_of(waiting[index]).map(|(_, name)| name);
        waiting.iter().position(|other| Some(other.spec.name.as_str()) == name).unwrap_or(index)
    };
    let start = (0..waiting.len()).fold(0, |index, _| parent(index));
    let rest = std::iter::successors(Some(parent(start)), |index| (*index != start).then(|| parent(*index)));
    let names: Vec<_> = [start].into_iter().chain(rest).map(|index| waiting[index].spec.name.as_str()).collect();
    if let Some((at, _)) = parent_of(waiting[start]) {
        at.fail(format!("these storages derive from one another in a cycle: {}", names.join(" -> ")));
    }
    start
}

fn check<'a>(
    cx: Checker<'a>,
    definition: &'a Definition<spec::Storage>,
    parent: Option<usize>,
    earlier: &[Checked<'a>],
) -> Checked<'a> {
    let (spec, at) = (&definition.spec, definition.at());
    let refuse = |allowed: &dyn Fn(&str) -> bool, why: &str| {
        for (key, value) in at.entries().filter(|(key, _)| !allowed(key)) {
            value.name().fail(format!("{why}, so it has no `{key}`"));
        }
    };
    if spec.twin_of.is_some() {
        refuse(
            &|key| ["kind", "name", "description", "twin_of"].contains(&key),
            "a twin is its storage in all but name",
        );
        if let Some(parent) = parent {
            let storage = Storage { name: &spec.name, owns_table: false, rollup: None, ..earlier[parent].storage };
            return Checked { storage, definition, declared: Vec::new(), parent: Some(parent) };
        }
    } else if spec.rollup_of.is_some() {
        refuse(&|key| !["message", "stream", "filter"].contains(&key), "a rollup's rows come from its source");
    }
    if spec.twin_of.is_none() && (spec.table.is_none() || spec.columns.is_empty()) {
        at.key("name").fail("a storage needs `table` and `columns`");
    }

    let mut declared = columns::declare(cx, spec, at);
    let rollup = parent.map(|source| rollup::derive(cx, definition, source, &earlier[source], &mut declared));
    let columns = columns::for_queries(cx, &spec.name, &declared);
    let scope = Scope { cx, storage: &spec.name, columns };
    let table = match &spec.table {
        Some(table) => table::check(scope, table, at.key("table"), &declared),
        None => Table::new("", &[], &[]),
    };
    let conditions = |key, texts: &'a [String]| {
        let parsed =
            texts.iter().enumerate().filter_map(|(index, text)| scope.parse_plain(at.key(key).item(index), text));
        cx.arena.slice(&parsed.collect::<Vec<Expr<'a>>>())
    };
    for (index, name) in spec.prewhere.iter().enumerate() {
        at.key("prewhere").item(index).check(name, scope.column(name));
    }
    if spec.r#final && !matches!(table.engine, Engine::Replacing(_)) {
        at.key("final").fail("only a `ReplacingMergeTree` has versions of rows");
    }
    let storage = Storage {
        name: &spec.name,
        table,
        owns_table: true,
        columns,
        filter: conditions("filter", spec.filter.as_slice()),
        r#final: spec.r#final,
        assumptions: conditions("assume", &spec.assume),
        prewhere: cx.arena.alloc_slice_fill_iter(spec.prewhere.iter().map(String::as_str)),
        query_settings: cx.arena.alloc_slice_fill_iter(spec.query_settings.iter().map(|(name, value)| match value {
            Setting::Number(number) => (name.as_str(), cx.format(format_args!("{number}"))),
            Setting::Text(text) => (name.as_str(), text.as_str()),
        })),
        rollup: rollup.map(|rollup| rollup::fit_to_table(definition, rollup, &table)),
    };
    Checked { storage, definition, declared, parent }
}

fn unique_tables(storages: &[Checked<'_>]) {
    let mut owners = HashMap::new();
    for Checked { storage, definition, .. } in storages.iter().filter(|checked| checked.storage.owns_table) {
        let names = [("name", Some(storage.table.name)), ("view", storage.rollup.map(|rollup| rollup.view))];
        for (key, name) in
            names.into_iter().filter_map(|(key, name)| Some((key, name.filter(|name| !name.is_empty())?)))
        {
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
