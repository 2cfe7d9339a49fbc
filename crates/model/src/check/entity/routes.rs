//! Which of an entity's storages serves when.

use nitrox_language::{Error, Expr};
use nitrox_planner::catalog::{Alternative, Engine, Entity, Meaning, Rollup, Storage, Table, When};

use crate::check::Checker;
use crate::check::storage::{Checked, lineage};
use crate::source::{At, Definition};
use crate::spec::{self, Route};

/// An item of `storages`.
pub(super) struct Listed<'a> {
    storage: usize,
    route: &'a Route,
    at: At<'a>,
}

/// `None` if too little is known of the storages to go on.
pub(super) fn list<'a>(
    cx: Checker<'a>,
    storages: &[Checked<'a>],
    definition: &'a Definition<spec::Entity>,
) -> Option<Vec<Listed<'a>>> {
    let routes = &definition.spec.storages;
    let listed: Vec<_> = (routes.iter().enumerate())
        .filter_map(|(index, route)| {
            let at = definition.at().key("storages").item(index).key("storage");
            let storage =
                cx.find(at, "storage", route.storage(), storages.iter().map(|checked| checked.storage.name))?;
            Some(Listed { storage, route, at })
        })
        .collect();
    // Without the last, a rollup could be taken for the entity's own storage.
    let has_last = routes.last().is_none_or(|last| listed.last().is_some_and(|found| std::ptr::eq(found.route, last)));
    has_last.then_some(listed)
}

/// The storage that serves unconditionally, and that derives from no other that is listed.
pub(super) fn own_storage(storages: &[Checked<'_>], listed: &[Listed<'_>], at: At<'_>) -> Option<usize> {
    let plain = || listed.iter().filter(|item| matches!(item.route, Route::Plain(_))).map(|item| item.storage);
    let own =
        plain().rfind(|storage| lineage(storages, *storage).skip(1).all(|parent| plain().all(|other| other != parent)));
    if own.is_none() {
        at.fail("an entity needs a storage that serves without conditions");
    }
    own
}

pub(super) fn alternatives<'a>(
    storages: &[Checked<'a>],
    listed: &[Listed<'a>],
    entity: &Entity<'a>,
) -> Vec<Alternative<'a>> {
    let mut alternatives = Vec::new();
    let mut reachable = true;
    for item in listed {
        reachable &= item.storage != entity.storage;
        let whens = match item.route {
            _ if item.storage == entity.storage => continue,
            Route::Plain(_) => Vec::from_iter(derived(storages, item, entity)),
            Route::Conditional(route) if route.whatever_the_range => {
                if route.older_than_days.is_some() || route.referrer_starts_with.is_some() {
                    item.at.fail("`whatever_the_range` goes with no other condition");
                }
                Vec::from_iter(
                    derived(storages, item, entity)
                        .map(|when| if when == When::Exact { When::ExactButForRange } else { when }),
                )
            }
            Route::Conditional(route) => {
                check_columns(storages, item, entity);
                let age = route.older_than_days.map(|days| When::OlderThan(i64::from(days) * 86_400));
                let whens: Vec<_> = age
                    .into_iter()
                    .chain(route.referrer_starts_with.as_deref().map(When::ReferrerStartsWith))
                    .collect();
                if whens.is_empty() {
                    item.at.fail("say when this storage serves, or give only its name");
                }
                whens
            }
        };
        alternatives
            .extend(whens.into_iter().filter(|_| reachable).map(|when| Alternative { storage: item.storage, when }));
    }
    alternatives
}

/// When a twin or a rollup of the entity's own storage can stand in for it.
fn derived<'a>(storages: &[Checked<'a>], item: &Listed<'a>, entity: &Entity<'a>) -> Option<When<'a>> {
    let own = &storages[entity.storage].storage;
    let chain: Vec<_> = lineage(storages, item.storage)
        .take_while(|index| *index != entity.storage)
        .map(|index| &storages[index])
        .collect();
    let is_sound = |checked: &&Checked<'a>| {
        let spec = &checked.definition.spec;
        checked.parent.is_some() || spec.rollup_of.is_none() && spec.twin_of.is_none()
    };
    if !chain.iter().all(is_sound) {
        return None;
    }
    let derives = chain.last().is_some_and(|last| last.parent == Some(entity.storage));
    if derives && chain.iter().all(|checked| !checked.storage.owns_table) {
        return Some(When::Eventual);
    }
    let rollups: Option<Vec<_>> = chain.iter().map(|link| Some((link.storage.table, link.storage.rollup?))).collect();
    let Some(rollups) = rollups.filter(|_| derives) else {
        item.at.fail(format!("this is neither a rollup nor a twin of the entity's storage `{}`", own.name));
        return None;
    };
    if let Some(why) = disagreement(own, &rollups) {
        item.at.fail(why);
        return None;
    }
    Some(When::Exact)
}

/// Why the first of `rollups`, each of which sums up the next, could give another answer than `source`.
fn disagreement(source: &Storage<'_>, rollups: &[(Table<'_>, Rollup<'_>)]) -> Option<String> {
    if source.rollup.is_none() && source.table.engine != Engine::MergeTree {
        return Some(format!(
            "a rollup sees rows that the engine of `{}` later replaces or merges, so the two could disagree; \
             give the rollup an entity of its own",
            source.name
        ));
    }
    let why = if rollups.iter().any(|(table, rollup)| table.ttl.is_some() && rollup.retention.is_none()) {
        "there is no telling which rows this rollup still has: write its TTL as its time bucket plus a fixed interval"
    } else if rollups.iter().any(|(table, _)| table.mixes_dimensions()) {
        "this rollup merges rows that differ outside its `order_by`, so it could disagree with its source; \
         give it an entity of its own"
    } else if rollups.iter().any(|(_, rollup)| multiplies(rollup)) {
        "with `arrayJoin` or `granularities.from`, this rollup does not count each row of its source once; \
         give it an entity of its own"
    } else {
        return None;
    };
    Some(why.to_owned())
}

/// Whether a row of the source counts more or less than once within a granularity.
fn multiplies(rollup: &Rollup<'_>) -> bool {
    let granularity =
        rollup.granularities.and_then(|stored| rollup.dimensions.iter().find(|found| found.column == stored.column));
    let of_all = granularity.map(|found| found.from).filter(|from| !from.has_columns());
    let exprs = rollup
        .dimensions
        .iter()
        .chain(rollup.measures)
        .map(|derived| derived.from)
        .chain(rollup.conditions.iter().copied());
    exprs.flat_map(Expr::walk).any(|node| matches!(node.call(), Some(("arrayJoin", _))) && Some(node) != of_all)
}

/// A storage that serves regardless is queried as the entity's own would be.
fn check_columns(storages: &[Checked<'_>], item: &Listed<'_>, entity: &Entity<'_>) {
    let (own, other) = (&storages[entity.storage].storage, &storages[item.storage].storage);
    let defined = entity.fields.iter().map(|field| match field.meaning {
        Meaning::Computed(expr) | Meaning::Bucket(expr) => expr,
        Meaning::Pairs(_, values) => Expr::Column(values),
        Meaning::Stored | Meaning::Measured => Expr::Column(field.name),
    });
    let exprs = defined
        .chain(entity.keyed_fields.iter().map(|field| field.expr))
        .chain(entity.functions.iter().map(|function| function.body));
    for column in exprs.flat_map(Expr::walk).filter_map(|node| own.column(node.column()?)) {
        if other.column(column.name).is_none_or(|theirs| theirs.ty != column.ty) {
            let message = format!("`{}` has no column `{}` of type {}", other.name, column.name, column.ty);
            item.at.report(Error::new(message).hint("add it there, or list it under `omit`".to_owned()));
        }
    }
}

/// Without them, a rollup would mix the rows of different tenants.
pub(super) fn check_rollups_keep_tenants(storages: &[Checked<'_>], entity: &Entity<'_>) {
    let own = &storages[entity.storage].storage;
    for (index, Checked { storage, definition, .. }) in storages.iter().enumerate() {
        let is_derived = lineage(storages, index).skip(1).any(|parent| parent == entity.storage);
        let Some(rollup) = storage.rollup.filter(|_| is_derived) else { continue };
        for &tenant in entity.tenant_columns.iter().filter(|tenant| own.column(tenant).is_some()) {
            let dimension = rollup.dimensions.iter().find(|dimension| dimension.column == tenant);
            // A column that is there but is no dimension has a mistake of its own.
            let has_own_mistake = dimension.is_none()
                && definition.spec.columns.contains_key(tenant)
                && rollup.measures.iter().all(|measure| measure.column != tenant);
            if !has_own_mistake && dimension.is_none_or(|dimension| dimension.from != Expr::Column(tenant)) {
                let message =
                    format!("the rollup must keep `{tenant}` as it is: it is a tenant column of `{}`", entity.name);
                definition.at().key("columns").key(tenant).name().fail(message);
            }
        }
    }
}
