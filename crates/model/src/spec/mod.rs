//! The YAML files as types. Their comments are the descriptions in the JSON Schemas.

mod changes;
mod column;
mod dataset;
mod entity;
mod message;
mod quotas;
mod storage;
mod subscriptions;

use schemars::{JsonSchema, Schema, schema_for};
use serde::Deserialize;

pub(crate) use self::changes::*;
pub(crate) use self::column::{Column, ColumnOrType, Field, Shown};
pub(crate) use self::dataset::{Dataset, Mql};
pub(crate) use self::entity::*;
pub(crate) use self::message::*;
pub use self::quotas::Quota;
pub(crate) use self::storage::{Granularities, Merge, Setting, Storage, Table};
pub(crate) use self::subscriptions::Subscriptions;

/// The schema of each kind of file, by the value of `kind`.
pub fn json_schemas() -> [(&'static str, Schema); 4] {
    let mut schemas = [
        ("dataset", schema_for!(Dataset)),
        ("entity", schema_for!(Entity)),
        ("mixin", schema_for!(Mixin)),
        ("storage", schema_for!(Storage)),
    ];
    // `kind` is read before the type is chosen, so no type has it as a field.
    for (kind, schema) in &mut schemas {
        let described = serde_json::json!({"const": kind, "description": "What this file defines."});
        if let Some(serde_json::Value::Object(properties)) = schema.get_mut("properties") {
            properties.insert("kind".to_owned(), described);
        }
        if let Some(serde_json::Value::Array(required)) = schema.get_mut("required") {
            required.insert(0, "kind".into());
        }
    }
    schemas
}

/// One value, or a list of them.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(untagged)]
pub(crate) enum OneOrMany {
    One(String),
    Many(Vec<String>),
}

impl OneOrMany {
    pub(crate) fn items(list: Option<&Self>) -> &[String] {
        match list {
            None => &[],
            Some(Self::One(item)) => std::slice::from_ref(item),
            Some(Self::Many(items)) => items,
        }
    }
}
