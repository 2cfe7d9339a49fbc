kind: mixin
name: no_transaction_names
description: What only transactions have.
absent: [
  transaction_hash, transaction_op, transaction_status, transaction_source, duration, measurements,
  span_op_breakdowns, spans, group_ids, app_start_type, profile_id, profiler_id, apdex(), failure_rate() ]
