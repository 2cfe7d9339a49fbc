//! The body of a query request.

use hyper::StatusCode;
use nitrox_language::did_you_mean;
use nitrox_planner::catalog::Dataset;
use nitrox_planner::{Context, Flags, Input, Optimization};
use serde_json::{Value, json};

use crate::Datasets;
use crate::access::Caller;
use crate::http::ApiError;

/// Each key, and its type in JSON Schema's words. Those that nothing reads only say who asks.
const KEYS: [(&str, &str); 16] = [
    ("query", "string"),
    ("parameters", "object"),
    ("mql_context", "object"),
    ("dataset", "string"),
    ("consistent", "boolean"),
    ("turbo", "boolean"),
    ("debug", "boolean"),
    ("dry_run", "boolean"),
    ("disable", "array"),
    ("legacy", "boolean"),
    ("tenant_ids", "object"),
    ("app_id", "string"),
    ("team", "string"),
    ("feature", "string"),
    ("parent_api", "string"),
    ("referrer", "string"),
];

/// What a request says outside its body.
#[derive(Clone)]
pub(crate) struct Route {
    pub(crate) caller: Caller,
    pub(crate) dataset: Option<String>,
    /// `None` where the body decides.
    pub(crate) language: Option<Language>,
    pub(crate) referer: Option<String>,
}

impl Route {
    pub(super) fn dataset<'r>(&'r self, body: &'r Value) -> Option<&'r str> {
        let only = if let Some([only]) = self.caller.reach().datasets.as_deref() { Some(&**only) } else { None };
        self.dataset.as_deref().or(body["dataset"].as_str()).or(only)
    }

    pub(super) fn referrer<'r>(&'r self, body: &'r Value) -> &'r str {
        body["tenant_ids"]["referrer"].as_str().or(self.referer.as_deref()).unwrap_or("<unknown>")
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Language {
    Snql,
    Mql,
    JsonBody,
}

pub(super) struct Request {
    pub(super) caller: Caller,
    pub(super) body: Value,
    bytes: usize,
    pub(super) language: Language,
    pub(super) dataset: &'static Dataset<'static>,
    pub(super) referrer: String,
    disabled: Vec<Optimization>,
}

impl Request {
    pub(super) fn parse(datasets: &Datasets, route: &Route, bytes: &[u8]) -> Result<Self, ApiError> {
        let not_json = |error| ApiError::new(StatusCode::BAD_REQUEST, "json", format!("the body is not JSON: {error}"));
        let body: Value = serde_json::from_slice(crate::files::without_bom_bytes(bytes)).map_err(not_json)?;
        let fields = body.as_object().ok_or_else(|| misfit(None, "object", "the body must be an object".to_owned()))?;
        let dataset = dataset(datasets, route.dataset(&body))?;
        route.caller.reach().check_dataset(dataset.name).map_err(|error| super::invalid("", &error))?;
        let describes_query = |key: &String| dataset.json_body.keys().any(|known| known == key);
        let language = route.language.unwrap_or_else(|| match fields.contains_key("query") {
            false if fields.keys().any(describes_query) => Language::JsonBody,
            true if fields.contains_key("mql_context") => Language::Mql,
            _ => Language::Snql,
        });
        for (key, value) in fields.iter().filter(|(key, _)| language != Language::JsonBody || !describes_query(key)) {
            check(key, value, dataset.json_body.keys().filter(|_| language == Language::JsonBody))?;
        }
        for (key, ty, is_needed) in
            [("query", "string", language != Language::JsonBody), ("mql_context", "object", language == Language::Mql)]
        {
            match (fields.contains_key(key), is_needed) {
                (false, true) => return Err(misfit(Some(key), ty, format!("the body has no `{key}`"))),
                (true, false) => {
                    return Err(misfit(
                        Some(key),
                        ty,
                        format!("`{key}` goes with an MQL query, sent to /<dataset>/mql"),
                    ));
                }
                _ => {}
            }
        }
        if language != Language::Snql && fields.contains_key("parameters") {
            return Err(misfit(Some("parameters"), "object", "`parameters` goes with an SnQL query".to_owned()));
        }
        let referrer = route.referrer(&body).to_owned();
        let disabled = body["disable"]
            .as_array()
            .into_iter()
            .flatten()
            .map(optimizations)
            .collect::<Result<Vec<_>, _>>()?
            .concat();
        Ok(Self { caller: route.caller.clone(), body, bytes: bytes.len(), language, dataset, referrer, disabled })
    }

    pub(super) fn flag(&self, key: &str) -> bool {
        self.body[key] == true
    }

    /// Empty for a JSON body.
    pub(super) fn text(&self) -> &str {
        self.body["query"].as_str().unwrap_or_default()
    }

    pub(super) fn input(&self) -> Input<'_> {
        match self.language {
            Language::Snql => match self.body["parameters"].as_object() {
                Some(parameters) => Input::Bound(self.text(), parameters, self.bytes),
                None => Input::Snql(self.text()),
            },
            Language::Mql => Input::Mql(self.text(), &self.body["mql_context"]),
            Language::JsonBody => Input::JsonBody(&self.body, self.bytes),
        }
    }

    pub(super) fn context<'a>(&'a self, now: i64, flags: Flags<'a>) -> Context<'a> {
        let (consistent, turbo) = (self.flag("consistent"), self.flag("turbo"));
        Context {
            dataset: self.dataset,
            reach: self.caller.reach(),
            now,
            referrer: &self.referrer,
            consistent,
            turbo,
            disabled: &self.disabled,
            piece: None,
            flags,
            places: crate::clusters::places(),
        }
    }

    /// Its size, as a measure of the work of planning it.
    pub(super) fn bytes(&self) -> usize {
        self.bytes
    }
}

/// The keys that any body may have, each with its type.
pub(crate) fn keys() -> &'static [(&'static str, &'static str)] {
    &KEYS
}

/// The dataset that the request names, or else the default.
fn dataset(datasets: &Datasets, name: Option<&str>) -> Result<&'static Dataset<'static>, ApiError> {
    match (name, datasets.catalog.datasets) {
        (Some(name), _) => {
            datasets.dataset(name).map_err(|message| ApiError::new(StatusCode::NOT_FOUND, "dataset", message))
        }
        (None, [only]) => Ok(only),
        (None, all) => (all.iter().find(|dataset| dataset.default))
            .ok_or_else(|| misfit(Some("dataset"), "string", "the body has no `dataset`".to_owned())),
    }
}

/// `others` are the further keys that the body may have.
fn check(key: &str, value: &Value, others: impl Iterator<Item = &'static str>) -> Result<(), ApiError> {
    match (KEYS.iter().find(|(known, _)| *known == key).map(|(_, ty)| *ty), value) {
        (Some("string"), Value::String(_))
        | (Some("boolean"), Value::Bool(_))
        | (Some("object"), Value::Object(_))
        | (Some("array"), Value::Array(_)) => Ok(()),
        (Some(ty), _) => Err(misfit(Some(key), ty, format!("`{key}` must be of type {ty}"))),
        (None, _) => {
            let hint = did_you_mean(key, others.chain(KEYS.map(|(known, _)| known))).map(|hint| format!("; {hint}"));
            Err(misfit(None, "object", format!("the body cannot have `{key}`{}", hint.unwrap_or_default())))
        }
    }
}

/// What an item of `disable` names.
fn optimizations(name: &Value) -> Result<Vec<Optimization>, ApiError> {
    let named = Optimization::ALL.iter().filter(|(known, _)| name == known || name == "all");
    Some(named.map(|(_, optimization)| *optimization).collect::<Vec<_>>()).filter(|named| !named.is_empty()).ok_or_else(
        || {
            let known = Optimization::ALL.map(|(known, _)| known).join("`, `");
            misfit(Some("disable"), "array", format!("`disable` can list `all`, `{known}`"))
        },
    )
}

/// `key` is where in the body a value of type `ty` was expected.
fn misfit(key: Option<&str>, ty: &str, message: String) -> ApiError {
    ApiError::new(StatusCode::BAD_REQUEST, "schema", message)
        .with_detail("path", key.as_slice())
        .with_detail("schema", json!({ "type": ty }))
}
