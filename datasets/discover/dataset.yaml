kind: dataset
name: discover
description: Errors and transactions, together or each alone.
entities: [discover, discover_events, discover_transactions]
bare_non_finite: true
json_body: { filters: { project: project_id }, default_days: 5 }
