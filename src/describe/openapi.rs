//! The OpenAPI document. `openapi.json` holds what is the same in every build, and the catalog gives the rest.

use nitrox_language::{Arena, Type};
use nitrox_planner::Optimization;
use nitrox_planner::catalog::{Dataset, Deletable, Entity, Subscriptions};
use serde_json::{Map, Value, json};

use super::example;
use crate::access::{self, Caller, Scope};
use crate::subscriptions::{LONGEST_RESOLUTION, LONGEST_WINDOW};
use crate::{Datasets, Writer, query};

/// `ingests` says whether the server takes messages.
pub(crate) fn openapi(datasets: &Datasets, caller: &Caller, ingests: bool) -> Value {
    let mut document = Document::new();
    let (arena, reach) = (Arena::default(), caller.reach());
    for (dataset, entities) in super::visible(&arena, datasets.catalog, reach) {
        document.queries(
            dataset,
            entities.iter().map(|entity| (entity.name, example::query(datasets.catalog, reach, entity))),
        );
        for entity in &entities {
            entity.subscriptions.iter().for_each(|rules| document.subscriptions(dataset, entity, rules));
        }
    }
    let is_tenant = reach.tenants.is_some();
    for writer in datasets.writers {
        let name = writer.storage.name;
        if ingests && caller.may(Scope::Ingest) && reach.for_inserting(&arena, datasets.catalog, name).is_ok() {
            document.ingest(name, if is_tenant { writer.tenants_message_schema } else { writer.message_schema });
        }
        if let (Some(allowed), Ok(own)) = (&writer.deletes, reach.for_deleting(&arena, datasets.catalog, name)) {
            document.delete(writer, allowed, &own.iter().map(|(column, _)| *column).collect::<Vec<_>>());
        }
    }
    document.finish(caller)
}

struct Document {
    whole: Value,
    /// Operations by name, in which `{dataset}`, `{entity}` and `{storage}` are still to be filled in.
    templates: Value,
}

impl Document {
    fn new() -> Self {
        let mut whole = parse(include_str!("openapi.json"));
        let templates = whole.as_object_mut().and_then(|whole| whole.remove("x-templates")).unwrap_or_default();
        whole["info"]["version"] = json!(env!("CARGO_PKG_VERSION"));
        let keys = &mut whole["components"]["schemas"]["Query"]["properties"];
        query::keys().iter().for_each(|(key, ty)| keys[key]["type"] = json!(ty));
        keys["disable"]["items"]["enum"] = Optimization::ALL.iter().map(|(name, _)| *name).chain(["all"]).collect();
        Self { whole, templates }
    }

    /// Returns the operation. Names hold nothing that JSON or a URL would need to escape.
    fn add(&mut self, template: &str, names: &[(&str, &str)]) -> &mut Value {
        let fill = |text: String, (key, name): &(&str, &str)| text.replace(&format!("{{{key}}}"), name);
        let mut filled = parse(&names.iter().fold(self.templates[template].to_string(), fill));
        let [path, method] = ["path", "method"].map(|key| filled[key].as_str().unwrap_or_default().to_owned());
        let operation = &mut self.whole["paths"][path][method];
        *operation = filled["operation"].take();
        operation
    }

    fn queries<'n>(&mut self, dataset: &Dataset<'_>, examples: impl Iterator<Item = (&'n str, Value)>) {
        let names = [("dataset", dataset.name)];
        let examples: Map<_, _> = examples.map(|(name, body)| (name.to_owned(), json!({ "value": body }))).collect();
        for template in ["snql", "explain"] {
            body(self.add(template, &names))["examples"] = json!(examples);
        }
        if dataset.mql.is_some() {
            self.add("mql", &names);
        }
        let mut any: Value = query::keys().iter().map(|(key, ty)| (*key, json!({ "type": ty }))).collect();
        dataset.json_body.keys().for_each(|key| any[key] = json!({}));
        body(self.add("query", &names))["schema"]["properties"] = any;
    }

    fn subscriptions(&mut self, dataset: &Dataset<'_>, entity: &Entity<'_>, rules: &Subscriptions<'_>) {
        let names = [("dataset", dataset.name), ("entity", entity.name)];
        self.add("unsubscribe", &names);
        let body = body(self.add("subscribe", &names));
        for (field, longest) in [("time_window", LONGEST_WINDOW), ("resolution", LONGEST_RESOLUTION)] {
            let seconds = &mut body["schema"]["properties"][field];
            (seconds["minimum"], seconds["maximum"]) = (json!(rules.shortest), json!(longest));
            body["example"][field] = json!(rules.shortest.max(60));
        }
        for (column, field) in entity.tenant_columns.iter().zip(rules.tenant_fields) {
            body["schema"]["properties"][field] = match entity.field(column).map(|column| column.ty.bare()) {
                Some(Type::UInt(_)) => json!({ "type": "integer", "minimum": 0 }),
                Some(Type::Int(_)) => json!({ "type": "integer" }),
                Some(_) => json!({ "type": "string" }),
                None => json!({}),
            };
            body["example"][field] = example::value(entity, column);
        }
        body["schema"]["required"] =
            ["query", "time_window", "resolution"].iter().chain(rules.tenant_fields).copied().collect();
    }

    fn ingest(&mut self, storage: &str, schema: &str) {
        for template in ["ingest", "fields"] {
            self.add(template, &[("storage", storage)]);
        }
        self.whole["components"]["schemas"][format!("{storage}.message")] = parse(schema);
    }

    /// `implied` are the columns that the caller's token names.
    fn delete(&mut self, writer: &Writer, allowed: &Deletable<'_>, implied: &[&str]) {
        let usable = allowed
            .columns
            .iter()
            .filter(|name| implied.is_empty() || implied.contains(name) || !writer.storage.is_private(name));
        let values = json!({ "type": "array", "minItems": 1, "items": { "type": ["string", "number", "boolean"] } });
        let body = body(self.add("delete", &[("storage", writer.storage.name)]));
        let columns = &mut body["schema"]["properties"]["query"]["properties"]["columns"];
        columns["properties"] = usable.map(|name| (*name, values.clone())).collect();
        columns["required"] = allowed.tenant_columns.iter().filter(|name| !implied.contains(name)).copied().collect();
    }

    /// Leaves out what the caller lacks the scope for, and gives the rest the errors that any request can get.
    fn finish(mut self, caller: &Caller) -> Value {
        let needs_tokens = access::policy().tokens().is_some();
        let mut paths = std::mem::take(self.whole["paths"].as_object_mut().unwrap_or(&mut Map::new()));
        for operations in paths.values_mut().filter_map(Value::as_object_mut) {
            operations.retain(|_, operation| {
                operation["responses"]["4XX"] = json!({ "$ref": "#/components/responses/Refused" });
                let Some(name) = operation["x-scope"].as_str().map(str::to_owned) else { return true };
                operation["responses"]["5XX"] = json!({ "$ref": "#/components/responses/Failed" });
                if needs_tokens {
                    operation["security"] = json!([{ "token": [name] }]);
                }
                <Scope as clap::ValueEnum>::from_str(&name, false).is_ok_and(|scope| caller.may(scope))
            });
        }
        paths.retain(|_, operations| *operations != json!({}));
        self.whole["paths"] = paths.into();
        self.whole
    }
}

fn body(operation: &mut Value) -> &mut Value {
    &mut operation["requestBody"]["content"]["application/json"]
}

fn parse(text: &str) -> Value {
    serde_json::from_str(text).expect("the build's own JSON is valid")
}
