kind: entity
name: __internal_org_metrics_sets
extends: metrics_sets
cross_tenant: true
least_granularity: 3600
