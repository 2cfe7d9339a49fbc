kind: entity
name: neither
storages: [visits]
example: |
  MATCH (neither)
  SELEKT site
