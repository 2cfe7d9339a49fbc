kind: dataset
name: generic_metrics
description: Counters whose tags have values of any text.
entities: [generic_metrics_counters, generic_org_metrics_counters, generic_metrics_counters_meta,
  generic_metrics_counters_meta_tag_values]
bare_non_finite: true
json_body: { filters: { organization: org_id, project: project_id } }
mql:
  entities: { c: generic_metrics_counters }
  metric: metric_id
  value: value
  tags: tags_raw
  scope: { org_ids: org_id, project_ids: project_id, use_case_id: use_case_id }
