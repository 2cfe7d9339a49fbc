//! Datasets: their entities, and what JSON bodies and MQL mean in them.

use indexmap::IndexMap;
use nitrox_language::Type;
use nitrox_planner::catalog::{Dataset, Entity, JsonBodySchema, MetricKind, MqlSchema, Quotas};

use super::Checker;
use super::entity::field;
use super::storage::{Checked, lineage};
use crate::source::At;
use crate::spec;

pub(super) fn check_all<'a>(cx: Checker<'a>, storages: &[Checked<'a>], entities: &[Entity<'a>]) -> Vec<Dataset<'a>> {
    let mut datasets: Vec<Dataset<'_>> = Vec::new();
    for definition in &cx.sources.datasets {
        let (spec, at) = (&definition.spec, definition.at());
        let find = |(index, name): (usize, &String)| Some(cx.entity(at.key("entities").item(index), name, entities)?.1);
        let own: Vec<_> = spec.entities.iter().enumerate().filter_map(find).collect();
        if spec.entities.is_empty() {
            at.key("entities").fail("a dataset needs an entity");
        }
        if let Some(other) = datasets.iter().find(|other| other.default && spec.default) {
            at.key("default").fail(format!("`{}` is the default dataset already", other.name));
        }
        if spec.name == "ingest" {
            at.key("name").fail("`ingest` is the start of another URL");
        }
        let fed_by: Vec<_> = own.iter().filter_map(|entity| lineage(storages, entity.storage).last()).collect();
        datasets.push(Dataset {
            name: &spec.name,
            description: spec.description.as_deref(),
            bare_non_finite: spec.bare_non_finite,
            default: spec.default,
            entities: cx.names(&spec.entities),
            json_body: JsonBodySchema {
                entity: own.first().map_or("", |entity| entity.name),
                time_column: own.first().and_then(|entity| entity.time_column),
                default_days: spec.json_body.default_days.unwrap_or(7),
                filters: columns_by_key(
                    cx,
                    at.key("json_body").key("filters"),
                    &spec.json_body.filters,
                    own.first().copied().as_slice(),
                ),
            },
            mql: spec.mql.as_ref().map(|mql| metrics(cx, at.key("mql"), mql, storages, entities)),
            fed_by: cx.arena.slice(&fed_by),
            quotas: Quotas { tenant: spec.quotas.tenant.into(), referrer: spec.quotas.referrer.into() },
        });
    }
    datasets
}

/// Keys of a request, each with a column that all of `entities` must have.
fn columns_by_key<'a>(
    cx: Checker<'a>,
    at: At<'a>,
    columns: &'a IndexMap<String, String>,
    entities: &[&Entity<'a>],
) -> &'a [(&'a str, &'a str)] {
    cx.arena.alloc_slice_fill_iter(columns.iter().map(|(key, column)| {
        entities.iter().for_each(|entity| _ = field(at.key(key), entity, column));
        (key.as_str(), column.as_str())
    }))
}

fn metrics<'a>(
    cx: Checker<'a>,
    at: At<'a>,
    spec: &'a spec::Mql,
    storages: &[Checked<'a>],
    entities: &[Entity<'a>],
) -> MqlSchema<'a> {
    let (mut kinds, mut found, mut numbered_values) = (Vec::new(), Vec::new(), false);
    for (prefix, name) in &spec.entities {
        let here = at.key("entities").key(prefix);
        let Some((_, entity)) = cx.entity(here, name, entities) else { continue };
        let stored = storages[entity.storage].storage.rollup.and_then(|rollup| rollup.granularities);
        let Some((stored, time_column)) = stored.zip(entity.time_column) else {
            here.fail("an entity of metrics has a `time_column`, and its storage has `granularities`");
            continue;
        };
        field(at.key("metric"), entity, &spec.metric);
        field(at.key("value"), entity, &spec.value);
        match field(at.key("tags"), entity, &spec.tags).map(|tags| tags.ty.keyed_value()) {
            Some(None) => at.key("tags").fail("expected a key/value column"),
            values => numbered_values = values.flatten().is_some_and(Type::is_integer),
        }
        let granularities = cx.arena.alloc_slice_fill_iter(stored.levels.iter().rev().map(|(seconds, _)| *seconds));
        kinds.push(MetricKind { prefix, entity: entity.name, time_column, granularities });
        found.push(entity);
    }
    let scope = columns_by_key(cx, at.key("scope"), &spec.scope, &found);
    MqlSchema {
        kinds: cx.arena.slice(&kinds),
        metric: &spec.metric,
        value: &spec.value,
        tags: &spec.tags,
        numbered_values,
        scope,
    }
}
