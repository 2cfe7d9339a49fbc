//! A subscription as its request defines it, and its results in Snuba's format.

use nitrox_language::{Type, time};
use nitrox_planner::catalog::{Dataset, Entity, Subscriptions};
use nitrox_planner::{Reach, Run, Tenants};
use serde_json::{Map, Value, json};
use uuid::Uuid;

use crate::Datasets;

pub(crate) const LONGEST_WINDOW: i64 = 86_400;
pub(crate) const LONGEST_RESOLUTION: i64 = 366 * 86_400;

/// The key of a stored request that lists the tenant columns of the token that made it. Its runs are confined by them.
pub(crate) const CONFINED_BY: &str = "confined_by";

/// An entity that takes subscriptions.
#[derive(Clone, Copy)]
pub(crate) struct Target {
    pub(crate) dataset: &'static Dataset<'static>,
    pub(crate) entity: &'static Entity<'static>,
    pub(crate) rules: &'static Subscriptions<'static>,
}

/// A mistake in a request.
#[derive(Debug)]
pub(crate) struct Invalid {
    pub(crate) field: &'static str,
    pub(crate) message: String,
}

pub(crate) struct Definition {
    pub(crate) target: Target,
    pub(crate) query: String,
    /// Seconds, like `resolution`.
    window: i64,
    pub(super) resolution: i64,
    /// The value of each tenant column.
    pub(super) tenant: Vec<String>,
    pub(super) reach: Reach,
    /// The `request` of its results, in JSON.
    request: String,
}

impl Invalid {
    fn new(field: &'static str, problem: impl std::fmt::Display) -> Self {
        Self { field, message: format!("`{field}` {problem}") }
    }
}

impl Target {
    pub(crate) fn find(datasets: &Datasets, dataset: &str, name: &str) -> Result<Self, Invalid> {
        let dataset = datasets.dataset(dataset).map_err(|message| Invalid { field: "dataset", message })?;
        let invalid = |message| Invalid { field: "entity", message };
        let entity = (datasets.catalog.entities.iter().find(|entity| entity.name == name))
            .filter(|_| dataset.entities.contains(&name))
            .ok_or_else(|| invalid(format!("the dataset `{}` has no entity `{name}`", dataset.name)))?;
        let none = || invalid(format!("the entity `{name}` has no `subscriptions` in its definition"));
        Ok(Self { dataset, entity, rules: entity.subscriptions.as_ref().ok_or_else(none)? })
    }

    /// The name of the storage whose ingestion it waits for.
    pub(crate) fn fed_by(self, datasets: &Datasets) -> &'static str {
        datasets.catalog.storages[self.rules.fed_by].name
    }

    /// Each entity that takes subscriptions, once.
    pub(crate) fn all(datasets: &Datasets) -> impl Iterator<Item = Self> {
        datasets.catalog.entities.iter().filter_map(|entity| {
            datasets.catalog.datasets.iter().find_map(|dataset| Self::find(datasets, dataset.name, entity.name).ok())
        })
    }
}

impl Definition {
    /// Other keys are ignored, as Sentry sends some that Snuba never read.
    pub(crate) fn parse(target: Target, body: &Value) -> Result<Self, Invalid> {
        if !body.is_object() {
            return Err(Invalid::new("body", "must be an object"));
        }
        if !body["subscription_type"].is_null() && body["subscription_type"] != "snql" {
            return Err(Invalid::new("subscription_type", "must be `snql`: RPC subscriptions are not supported"));
        }
        let needed = |field| body.get(field).ok_or_else(|| Invalid::new(field, "is missing"));
        let shortest = i64::from(target.rules.shortest);
        let seconds = |field, longest| {
            let out_of_range =
                || Invalid::new(field, format!("must be a number of seconds from {shortest} to {longest}"));
            needed(field)?.as_i64().filter(|seconds| (shortest..=longest).contains(seconds)).ok_or_else(out_of_range)
        };
        let tenant = target.entity.tenant_columns.iter().zip(target.rules.tenant_fields).map(|(column, field)| {
            let ty = target.entity.field(column).map_or(Type::String, |column| column.ty);
            tenant_value(ty, needed(field)?).map_err(|kind| Invalid::new(field, format!("must be {kind}")))
        });
        let tenant = tenant.collect::<Result<Vec<_>, _>>()?;
        let query = needed("query")?.as_str().ok_or_else(|| Invalid::new("query", "must be a string"))?;
        let tenant_ids = match &body["tenant_ids"] {
            Value::Null => Map::new(),
            Value::Object(ids) => ids.clone(),
            _ => return Err(Invalid::new("tenant_ids", "must be an object")),
        };
        Ok(Self {
            target,
            query: query.to_owned(),
            window: seconds("time_window", LONGEST_WINDOW)?,
            resolution: seconds("resolution", LONGEST_RESOLUTION)?,
            reach: reach(target, &tenant, &body[CONFINED_BY])?,
            tenant,
            request: json!({ "query": query, "tenant_ids": tenant_ids }).to_string(),
        })
    }

    /// For the window that ends at these Unix seconds.
    pub(super) fn run(&self, end: i64) -> Run<'_> {
        let Target { entity, rules, .. } = self.target;
        Run { entity, rules, query: &self.query, tenant: &self.tenant, window: end - self.window..end }
    }

    /// The end of the first window that does not end before `time`.
    pub(super) fn first_end_from(&self, time: i64) -> i64 {
        time + (-time).rem_euclid(self.resolution)
    }

    /// The time that ingestion must pass for the window that ends at `end` to run.
    pub(super) fn due_at(&self, end: i64) -> i64 {
        end + i64::from(self.target.rules.delay)
    }

    /// `result` is the text of an object with `data` and `meta`, which may hold a bare `NaN`.
    pub(crate) fn message(&self, id: &str, end: i64, result: &str) -> String {
        let (id, request, entity) = (json!(id), &self.request, json!(self.target.entity.name));
        let fields = format!(r#""subscription_id":{id},"request":{request},"entity":{entity}"#);
        format!(r#"{{"version":3,"payload":{{{fields},"timestamp":"{}","result":{result}}}}}"#, iso(end))
    }
}

fn reach(target: Target, tenant: &[String], columns: &Value) -> Result<Reach, Invalid> {
    let pair = |name: &Value| {
        let (column, value) = target.entity.tenant_columns.iter().zip(tenant).find(|(column, _)| name == *column)?;
        Some(((*column).to_owned(), value.clone()))
    };
    let tenants =
        columns.as_array().and_then(|names| Tenants::new(names.iter().map(pair).collect::<Option<Vec<_>>>()?));
    if tenants.is_none() && !columns.is_null() {
        return Err(Invalid::new(CONFINED_BY, "must list tenant columns"));
    }
    Ok(Reach { datasets: None, tenants })
}

/// `2024-01-02T03:04:05`, in UTC.
pub(super) fn iso(seconds: i64) -> String {
    time::display(seconds).to_string().replace(' ', "T")
}

/// As ClickHouse would print it. The error says what it must be.
fn tenant_value(ty: Type<'_>, value: &Value) -> Result<String, &'static str> {
    match ty.bare() {
        Type::UInt(_) => value.as_u64().map(|number| number.to_string()).ok_or("an integer that is not negative"),
        Type::Int(_) => value.as_i64().map(|number| number.to_string()).ok_or("an integer"),
        Type::Uuid => value.as_str().and_then(|text| Uuid::parse_str(text).ok()).map(String::from).ok_or("a UUID"),
        _ => value.as_str().map(str::to_owned).ok_or("a string"),
    }
}
