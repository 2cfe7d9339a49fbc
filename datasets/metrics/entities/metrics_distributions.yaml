kind: entity
name: metrics_distributions
extends: metrics_counters
storages: [metrics_distributions]
