kind: entity
name: customers
storages: [customers]
tenant_columns: [shop]
example: MATCH (customers) SELECT id, email WHERE shop = 'acme'
