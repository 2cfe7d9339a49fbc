kind: entity
name: discover
storages: [discover]
time_column: timestamp
tenant_columns: [project_id]
include:
  [sentry_basics, sentry_event_fields, sentry_device_flags, sentry_nullable_text, no_error_names, no_transaction_names]
split: [time, columns]
parts: { column: type, values: { transaction: discover_transactions }, otherwise: discover_events }
columns:
  # Only on errors does this tag read as NULL where it is empty.
  tags[sentry:user]: { as: "ifNull(user, '')" }
  transaction: { as: transaction_name }
