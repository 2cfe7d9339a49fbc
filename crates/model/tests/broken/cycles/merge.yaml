kind: storage
name: all
merge_of: { storages: [visits, all], columns: [site] }
