kind: entity
name: outcomes_cross_org_hourly
extends: outcomes
storages: [outcomes_hourly]
cross_tenant: true
