kind: storage
name: scrolls
where: site > 0
final: true
columns: { site: UInt64 }
