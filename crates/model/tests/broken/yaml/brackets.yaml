kind: mixin
name: brackets
columns:
  campaign: { as: tags[campaign] }
