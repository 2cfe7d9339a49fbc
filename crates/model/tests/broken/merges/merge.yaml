kind: storage
name: all
merge_of:
  storages: [visits, clicks, scrolls]
  columns: [site, ms, path, trace]
stream: { topic: all }
