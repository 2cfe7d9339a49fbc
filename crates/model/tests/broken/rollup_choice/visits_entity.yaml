kind: entity
name: visits
storages:
  - expiring
  - by_label
  - mixing
  - user_counts
  - { storage: users, older_than_days: 30 }
  - { storage: visits }
  - visits
tenant_columns: [site]
