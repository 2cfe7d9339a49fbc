kind: dataset
name: web
entities: [page views]
default: true
