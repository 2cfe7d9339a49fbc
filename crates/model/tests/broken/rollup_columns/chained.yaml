# What `hourly` got wrong is no mistake here.
kind: storage
name: totals
rollup_of: hourly
table: { engine: MergeTree, order_by: site }
columns: { site: UInt32, views: { from: sum(views) }, paths: { from: uniq(mirrored) } }
