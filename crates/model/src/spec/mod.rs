//! The YAML files as types. Their comments are the descriptions in the JSON Schemas.

mod column;
mod entity;
mod message;
mod storage;

use schemars::{JsonSchema, Schema, schema_for};
use serde::Deserialize;

pub(crate) use self::column::{Column, ColumnOrType, Field, Shown};
pub(crate) use self::entity::{Entity, EntityColumn, Mixin, Route};
pub(crate) use self::message::*;
pub(crate) use self::storage::{Setting, Storage, Table};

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

/// A group of entities, and the first part of the URL at which they are queried.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Dataset {
    /// Queries go to `/<name>/snql`.
    pub(crate) name: String,
    /// What the dataset holds, for people.
    #[expect(dead_code, reason = "for the readers of the file")]
    description: Option<String>,
    /// The entities that belong to it.
    pub(crate) entities: Vec<String>,
    /// Write `NaN` and `Infinity` in results as bare words, which Python reads but which are not
    /// valid JSON. Otherwise they are `null`.
    #[serde(default)]
    pub(crate) bare_non_finite: bool,
    /// Serve the requests to `/query` that name no dataset. At most one dataset can.
    #[serde(default)]
    pub(crate) default: bool,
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
