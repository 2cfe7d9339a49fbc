kind: entity
name: generic_org_metrics_counters
extends: generic_metrics_counters
cross_tenant: true
least_granularity: 60
