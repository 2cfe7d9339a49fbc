//! What the server tells of itself: `GET /datasets` and `/openapi.json`. Each caller is told only what it can use.

mod example;
mod openapi;

use nitrox_language::functions::{self, Kind};
use nitrox_language::{Arena, Type};
use nitrox_planner::Reach;
use nitrox_planner::catalog::{Catalog, Dataset, Entity, Field, Meaning};
use serde_json::{Value, json};

pub(crate) use self::openapi::openapi;

pub(crate) fn catalog(catalog: &Catalog<'_>, reach: &Reach) -> Value {
    let arena = Arena::default();
    let datasets = visible(&arena, catalog, reach).into_iter().map(|(dataset, entities)| {
        json!({
            "name": dataset.name,
            "description": dataset.description,
            "takes_mql": dataset.mql.is_some(),
            "entities": entities.iter().map(|seen| entity(catalog, reach, seen)).collect::<Value>(),
        })
    });
    let sorted = |kinds: &[Kind]| {
        let mut names: Vec<_> = kinds.iter().flat_map(|kind| functions::names(*kind)).collect();
        names.sort_unstable();
        names
    };
    json!({
        "datasets": datasets.collect::<Value>(),
        "functions": { "aggregate": sorted(&[Kind::Aggregate]), "scalar": sorted(&[Kind::Scalar, Kind::PerRow]) },
    })
}

/// The datasets in which the caller can query anything, each with its entities as the caller knows them.
fn visible<'a>(arena: &'a Arena, catalog: &Catalog<'a>, reach: &'a Reach) -> Vec<(&'a Dataset<'a>, Vec<Entity<'a>>)> {
    let covered = catalog.datasets.iter().filter(|dataset| reach.check_dataset(dataset.name).is_ok());
    let seen = |dataset: &Dataset<'a>| -> Vec<_> {
        dataset.entities.iter().filter_map(|name| reach.view(arena, catalog, name)).collect()
    };
    covered.map(|dataset| (dataset, seen(dataset))).filter(|(_, entities)| !entities.is_empty()).collect()
}

fn entity(catalog: &Catalog<'_>, reach: &Reach, entity: &Entity<'_>) -> Value {
    let stored = catalog.storages[entity.storage].columns;
    let is_index = |field: &&Field<'_>| stored.iter().any(|column| column.hash_index == Some(field.name));
    let mut fields: Vec<_> = entity.fields.iter().filter(|field| !is_index(field)).collect();
    fields.sort_by_key(|field| field.name);
    let columns = fields.into_iter().map(|field| {
        let written = entity.field_descriptions.iter().find(|(name, _)| *name == field.name).map(|(_, text)| *text);
        let implied = match field.meaning {
            Meaning::Bucket(_) => Some("The time, cut to the query's GRANULARITY."),
            Meaning::Measured => Some("Only aggregates of it are kept."),
            _ => None,
        };
        let ty = (!matches!(field.ty, Type::Other(_))).then(|| field.ty.to_string());
        json!({ "name": field.name, "type": ty, "description": written.or(implied) })
    });
    let relationships = entity.relationships.iter().map(|to| json!({ "name": to.name, "entity": to.entity }));
    json!({
        "name": entity.name,
        "description": entity.description,
        "time_column": entity.time_column,
        "tenant_columns": entity.tenant_columns,
        "required_columns": entity.required_columns,
        "columns": columns.collect::<Value>(),
        "functions": entity.functions.iter().map(|function| function.signature()).collect::<Value>(),
        "relationships": relationships.collect::<Value>(),
        "takes_subscriptions": entity.subscriptions.is_some(),
        "example": example::query(catalog, reach, entity),
    })
}
