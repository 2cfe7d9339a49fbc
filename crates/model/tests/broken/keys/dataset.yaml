kind: dataset
entities: [visits]
