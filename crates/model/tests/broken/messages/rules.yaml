kind: storage
name: clicks
table: { engine: MergeTree, order_by: site }
message:
  names:
    click: arrayJoin(clicks)
    key: arrayJoin(keys)
  rules:
    - { require: site > 0, skip_if: site = 1 }
    - skip_if: site ==
    - replacement_if: click.undo
    - require: $.version = 2
    - skip: site = 2
columns:
  site: UInt64
  body: { type: String, from: rawJSON(site) }
stream: { topic: visits, consumer_group: nitrox-visits }
