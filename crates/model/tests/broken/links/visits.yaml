kind: entity
name: visits
storages: [visits]
tenant_columns: [site]
relationships:
  unknown: { entity: everyon, keys: { site: site } }
  misspelt: { entity: everyone, join: outer, keys: { sight: site, path: paht } }
  unlike: { entity: everyone, keys: { site: ms, path: site } }
  keyless: { entity: everyone, keys: {} }
parts: { column: kind, values: { all: everyone }, otherwise: others }
