kind: entity
name: visits
storages: [visits]
tenant_columns: [site, sight]
required_columns: [team, score, trace]
