kind: entity
name: generic_metrics_counters_meta
description: Which metrics and tag keys a project has.
storages: [generic_metrics_counters_meta]
time_column: timestamp
tenant_columns: [org_id, project_id]
required_columns: [use_case_id]
