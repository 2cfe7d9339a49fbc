kind: dataset
name: ingest
entities: []
default: true
