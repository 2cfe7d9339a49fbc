kind: storage
name: visits
table:
  engine: MergeTree
 order_by: site
