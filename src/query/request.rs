//! The body of a query request.

use nitrox_language::did_you_mean;
use nitrox_planner::catalog::Dataset;
use serde_json::{Map, Value, json};
use warp::http::StatusCode;

use crate::Datasets;
use crate::http::ApiError;

/// Each key, and its type in JSON Schema's words. Those that [`Request`] lacks only say who asks.
const KEYS: [(&str, &str); 13] = [
    ("query", "string"),
    ("dataset", "string"),
    ("consistent", "boolean"),
    ("turbo", "boolean"),
    ("debug", "boolean"),
    ("dry_run", "boolean"),
    ("legacy", "boolean"),
    ("tenant_ids", "object"),
    ("app_id", "string"),
    ("team", "string"),
    ("feature", "string"),
    ("parent_api", "string"),
    ("referrer", "string"),
];

pub(super) struct Request {
    pub(super) query: String,
    dataset: Option<String>,
    pub(super) referrer: String,
    pub(super) consistent: bool,
    pub(super) turbo: bool,
    pub(super) debug: bool,
    pub(super) dry_run: bool,
}

impl Request {
    pub(super) fn parse(body: &[u8], referer: Option<String>) -> Result<Self, ApiError> {
        let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body);
        let not_json = |error| ApiError::new(StatusCode::BAD_REQUEST, "json", format!("the body is not JSON: {error}"));
        let Value::Object(mut fields) = serde_json::from_slice(body).map_err(not_json)? else {
            return Err(misfit(None, "object", "the body must be an object".to_owned()));
        };
        check(&fields)?;
        let flag = |key| fields.get(key) == Some(&Value::Bool(true));
        let (consistent, turbo, debug, dry_run) = (flag("consistent"), flag("turbo"), flag("debug"), flag("dry_run"));
        let named = fields.get("tenant_ids").and_then(|ids| ids["referrer"].as_str()).map(str::to_owned);
        let mut text = |key| if let Some(Value::String(text)) = fields.remove(key) { Some(text) } else { None };
        Ok(Self {
            query: text("query")
                .ok_or_else(|| misfit(Some("query"), "string", "the body has no `query`".to_owned()))?,
            dataset: text("dataset"),
            referrer: named.or(referer).unwrap_or_else(|| "<unknown>".to_owned()),
            consistent,
            turbo,
            debug,
            dry_run,
        })
    }

    /// The dataset that the path names, or else the body, or else the default.
    pub(super) fn dataset(
        &self,
        datasets: &Datasets,
        in_path: Option<&str>,
    ) -> Result<&'static Dataset<'static>, ApiError> {
        match (in_path.or(self.dataset.as_deref()), datasets.catalog.datasets) {
            (Some(name), _) => {
                datasets.dataset(name).map_err(|message| ApiError::new(StatusCode::NOT_FOUND, "dataset", message))
            }
            (None, [only]) => Ok(only),
            (None, all) => (all.iter().find(|dataset| dataset.default))
                .ok_or_else(|| misfit(Some("dataset"), "string", "the body has no `dataset`".to_owned())),
        }
    }
}

fn check(fields: &Map<String, Value>) -> Result<(), ApiError> {
    for (key, value) in fields {
        match (KEYS.iter().find(|(known, _)| known == key).map(|(_, ty)| *ty), value) {
            (Some("string"), Value::String(_))
            | (Some("boolean"), Value::Bool(_))
            | (Some("object"), Value::Object(_)) => {}
            (Some(ty), _) => return Err(misfit(Some(key), ty, format!("`{key}` must be of type {ty}"))),
            (None, _) => {
                let hint = did_you_mean(key, KEYS.map(|(known, _)| known)).map(|hint| format!("; {hint}"));
                return Err(misfit(
                    None,
                    "object",
                    format!("the body cannot have `{key}`{}", hint.unwrap_or_default()),
                ));
            }
        }
    }
    Ok(())
}

/// `key` is where in the body a value of type `ty` was expected.
fn misfit(key: Option<&str>, ty: &str, message: String) -> ApiError {
    ApiError::new(StatusCode::BAD_REQUEST, "schema", message)
        .with_detail("path", key.as_slice())
        .with_detail("schema", json!({ "type": ty }))
}
