kind: entity
name: search_issues
storages: [search_issues]
time_column: timestamp
tenant_columns: [project_id]
include: [sentry_basics, sentry_event_fields, sentry_always_handled]
columns:
  timestamp: { as: client_timestamp }
  title: { as: search_title }
  user: { as: "nullIf(user, '')" }
  transaction: { as: transaction_name }
  transaction_name:
    type: Nullable(String)
    as: if(has(tags.key, 'transaction'), tags[transaction], null)
relationships:
  attributes: { entity: group_attributes, join: left, keys: &same_group { project_id: project_id, group_id: group_id } }
  attributes_inner: { entity: group_attributes, keys: *same_group }
