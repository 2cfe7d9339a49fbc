kind: storage
name: visits
description: Größe and other wide characters shift no later place.
tabel:
  engine: MergeTree
  order_by: site
  colour: red
columns:
  site: UInt64
  site: String
  price: { type: Decimal(12, 2) }
  size: { description: Größe, typ: UInt8 }
  path: { from: request.path }
  level: { type: UInt8, from: 5, only: text }
  bare:
final: yes
prewhere: site
stream: {}
