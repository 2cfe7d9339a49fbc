kind: entity
name: org_metrics_counters
description: Which organizations and projects have a metric.
extends: metrics_counters
cross_tenant: true
least_granularity: 3600
omit: [tags, _tags_hash, value]
