kind: mixin
name: basics
columns:
  host: { as: domain(url) }
