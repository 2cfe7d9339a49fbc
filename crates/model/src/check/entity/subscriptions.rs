//! An entity's `subscriptions`.

use nitrox_language::{Error, did_you_mean};
use nitrox_planner::catalog::{Engine, Entity, Subscriptions};

use crate::check::Checker;
use crate::check::decoder::check_topic;
use crate::check::storage::{Checked, lineage};
use crate::source::Definition;
use crate::spec;

/// What a request has besides its tenant.
const FIELDS: [&str; 5] = ["query", "time_window", "resolution", "tenant_ids", "subscription_type"];

pub(super) fn check<'a>(
    cx: Checker<'a>,
    storages: &[Checked<'a>],
    entity: &Entity<'a>,
    definition: &'a Definition<spec::Entity>,
) -> Option<Subscriptions<'a>> {
    let (spec, at) = (definition.spec.subscriptions.as_ref()?, definition.at().key("subscriptions"));
    let fed_by = lineage(storages, entity.storage).last()?;
    if entity.time_column.is_none() {
        at.name().fail("a subscription reads a window of time, so the entity needs a `time_column`");
    }
    if matches!(storages[fed_by].storage.table.engine, Engine::Merge(..)) {
        at.name().fail("a subscription waits for one storage's messages, and a merge reads several");
    }
    if let Some(topic) = &spec.result_topic {
        check_topic(at.key("result_topic"), topic);
    }
    for column in spec.tenant_fields.keys().filter(|column| !entity.tenant_columns.contains(&column.as_str())) {
        let hint = did_you_mean(column, entity.tenant_columns.iter().copied());
        let error = Error::new(format!("`{column}` is not a tenant column")).hint(hint);
        at.key("tenant_fields").key(column).name().report(error);
    }
    let mut fields = Vec::new();
    for &column in entity.tenant_columns {
        let field = spec.tenant_fields.get(column).map_or(column, String::as_str);
        if FIELDS.contains(&field) || fields.contains(&field) {
            let error = Error::new(format!("a request's `{field}` means something other than the tenant `{column}`"));
            at.key("tenant_fields").key(column).report(error.hint("name another in `tenant_fields`".to_owned()));
        }
        fields.push(field);
    }
    Some(Subscriptions {
        fed_by,
        result_topic: spec.result_topic.as_deref(),
        tenant_fields: cx.arena.slice(&fields),
        delay: spec.delay_seconds.unwrap_or(30).into(),
        grace: spec.grace_seconds.unwrap_or(60).into(),
        shortest: spec.shortest_seconds.unwrap_or(60).into(),
        most_columns: spec.most_columns.unwrap_or(10).into(),
        by: spec.by.into(),
    })
}
