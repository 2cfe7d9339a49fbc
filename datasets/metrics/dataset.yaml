kind: dataset
name: metrics
description: Counters, sets and distributions, whose names and tags Sentry has turned into numbers.
entities: [metrics_counters, metrics_distributions, metrics_sets, org_metrics_counters]
bare_non_finite: true
json_body: { filters: { organization: org_id, project: project_id } }
mql:
  entities: { c: metrics_counters, d: metrics_distributions, s: metrics_sets }
  metric: metric_id
  value: value
  tags: tags
  scope: { org_ids: org_id, project_ids: project_id, use_case_id: use_case_id }
