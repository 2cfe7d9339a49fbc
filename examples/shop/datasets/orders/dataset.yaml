kind: dataset
name: orders
description: The orders of many shops, each shop a tenant.
entities: [orders]
default: true
