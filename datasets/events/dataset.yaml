kind: dataset
name: events
description: Sentry's error events.
entities: [events]
bare_non_finite: true
default: true
