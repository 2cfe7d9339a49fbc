kind: dataset
name: outcomes
description: Sentry's outcomes, summed by the hour and by the day.
entities: [outcomes, outcomes_cross_org_hourly, llm_proxy_cost_raw]
bare_non_finite: true
json_body: { filters: { organization: org_id } }
