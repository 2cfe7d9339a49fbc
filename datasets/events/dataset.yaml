kind: dataset
name: events
description: Sentry's error events.
entities: [events]
bare_non_finite: true
default: true
json_body: { filters: { project: project_id }, default_days: 5 }
