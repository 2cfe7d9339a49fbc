kind: entity
name: deliveries
description: The same orders, by the day on which they are due.
extends: orders
storages: [orders]
time_column: deliver_on
