kind: dataset
name: metrics
entities: [counters, points]
mql:
  entities: { c: counters, p: points, s: sets }
  metric: metrc
  value: value
  tags: org
  scope: { org_ids: org_id }
