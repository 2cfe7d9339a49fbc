kind: entity
name: generic_metrics_counters_meta_tag_values
description: Which values a tag has.
storages: [generic_metrics_counters_meta_tag_values]
time_column: timestamp
tenant_columns: [project_id]
required_columns: [metric_id, tag_key]
