kind: entity
name: events
storages: [errors_ro, errors]
time_column: timestamp
tenant_columns: [project_id]
include: [sentry_basics, sentry_event_fields, sentry_device_flags]
# Not by columns: on one table, ClickHouse itself puts off reading those that it can.
split: [time]
omit: [hierarchical_hashes]
columns:
  transaction: { as: transaction_name }
  rtime: { bucket_of: received }
functions:
  # An exception that does not say counts as handled.
  isHandled(): not(notHandled())
  notHandled(): has(exception_stacks.mechanism_handled, 0)
relationships:
  grouped: { entity: groupedmessage, keys: { project_id: project_id, group_id: id } }
  assigned: { entity: groupassignee, keys: &same_group { project_id: project_id, group_id: group_id } }
  attributes: { entity: group_attributes, join: left, keys: *same_group }
  attributes_inner: { entity: group_attributes, keys: *same_group }
subscriptions: { result_topic: events-subscription-results }
