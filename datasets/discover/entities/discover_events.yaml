kind: entity
name: discover_events
extends: events
include: [no_transaction_names]
subscriptions: { result_topic: events-subscription-results, most_columns: 1, by: nothing }
