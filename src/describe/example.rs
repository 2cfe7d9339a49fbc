//! Requests to start from.

use nitrox_language::Type;
use nitrox_planner::Reach;
use nitrox_planner::catalog::{Catalog, Entity, Meaning};
use serde_json::{Map, Value, json};

const HOUR: u32 = 3600;

/// The body of the author's query, or else of one that counts the entity's rows, over time if it has any.
pub(super) fn query(catalog: &Catalog<'_>, reach: &Reach, entity: &Entity<'_>) -> Value {
    if let Some(query) = entity.example {
        return json!({ "query": query, "parameters": {} });
    }
    let is_implied = |column: &str| reach.tenants.as_ref().is_some_and(|own| own.columns().contains_key(column));
    let named = entity.tenant_columns.iter().chain(entity.required_columns).filter(|column| !is_implied(column));
    let mut parameters: Map<_, _> = named.map(|column| ((*column).to_owned(), value(entity, column))).collect();
    let mut conditions: Vec<_> = parameters.keys().map(|column| format!("{column} = ${column}")).collect();
    // A rollup has fewer rows than there were events.
    let counted = if catalog.storages[entity.storage].rollup.is_some() { "stored_rows" } else { "total" };
    let mut lines = vec![format!("MATCH ({})", entity.name), format!("SELECT count() AS {counted}")];
    if let Some(column) = entity.time_column {
        // The current hour comes on top of these.
        let hours = entity.longest_range.map_or(24, |seconds| (seconds / i64::from(HOUR) - 1).clamp(0, 24));
        conditions.push(format!("{column} >= toStartOfHour(now()) - INTERVAL {hours} HOUR AND {column} < now()"));
    }
    lines.extend((!conditions.is_empty()).then(|| format!("WHERE {}", conditions.join("\n  AND "))));
    // A storage can have a column of its own by that name.
    if entity.field("time").is_some_and(|field| matches!(field.meaning, Meaning::Bucket(_))) {
        lines[1] += " BY time";
        let width = HOUR.next_multiple_of(entity.least_granularity);
        lines.push(format!("GRANULARITY {width} TIMEZONE $time_zone FILL"));
        parameters.insert("time_zone".to_owned(), json!("UTC"));
    } else if let Some(column) = entity.time_column {
        lines[1] += &format!(" BY toStartOfHour(toDateTime({column})) AS start");
    }
    json!({ "query": lines.join("\n"), "parameters": parameters })
}

/// A value that the tenant column or required column could have.
pub(super) fn value(entity: &Entity<'_>, column: &str) -> Value {
    match entity.field(column).map(|field| field.ty.bare()) {
        Some(Type::UInt(_) | Type::Int(_)) => json!(1),
        Some(Type::Uuid) => json!(uuid::Uuid::nil().to_string()),
        _ => json!("a"),
    }
}
