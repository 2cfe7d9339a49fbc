kind: dataset
name: outcomes_raw
description: What became of each item that was sent to Sentry.
entities: [outcomes_raw]
bare_non_finite: true
json_body: { filters: { organization: org_id } }
