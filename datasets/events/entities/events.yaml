kind: entity
name: events
storages: [errors_ro, errors]
time_column: timestamp
tenant_columns: [project_id]
include: [sentry_basics, sentry_event_fields]
omit: [hierarchical_hashes]
columns:
  transaction: { as: transaction_name }
  rtime: { bucket_of: received }
functions:
  # An exception that does not say counts as handled.
  isHandled(): not(notHandled())
  notHandled(): has(exception_stacks.mechanism_handled, 0)
