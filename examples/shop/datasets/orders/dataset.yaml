kind: dataset
name: orders
description: The orders of many shops, each shop a tenant.
entities: [orders, sales, baskets, deliveries, customers]
default: true
