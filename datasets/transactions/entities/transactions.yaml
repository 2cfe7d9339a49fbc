kind: entity
name: transactions
storages: [transactions]
time_column: finish_ts
tenant_columns: [project_id]
include: [sentry_basics, sentry_event_fields, sentry_device_flags, sentry_nullable_text, sentry_always_handled]
split: [time]
columns:
  user: { as: "nullIf(user, '')" }
  timestamp: { as: finish_ts }
  transaction: { as: transaction_name }
  message: { as: transaction_name }
  title: { as: transaction_name }
  transaction_op: &text { type: Nullable(String) }
  transaction_source: *text
  app_start_type: *text
  spans.exclusive_time: { as: spans.exclusive_time_32 }
functions:
  apdex(value, threshold):
    as: >-
      (countIf(lessOrEquals(value, threshold))
      + countIf(and(greater(value, threshold), lessOrEquals(value, threshold * 4))) / 2) / count()
    arguments: { value: unsigned, threshold: integer }
  # Ok, cancelled and unknown are not failures.
  failure_rate(): countIf(notIn(transaction_status, tuple(0, 1, 2))) / count()
subscriptions: { result_topic: transactions-subscription-results, most_columns: 1, by: nothing }
