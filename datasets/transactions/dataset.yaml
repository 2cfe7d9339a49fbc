kind: dataset
name: transactions
description: Sentry's transactions.
entities: [transactions]
bare_non_finite: true
json_body: { filters: { project: project_id }, default_days: 5 }
