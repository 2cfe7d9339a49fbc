kind: entity
name: __internal_org_metrics_distributions
extends: metrics_distributions
cross_tenant: true
least_granularity: 3600
