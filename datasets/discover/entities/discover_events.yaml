kind: entity
name: discover_events
extends: events
include: [no_transaction_names]
