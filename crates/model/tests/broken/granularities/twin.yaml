kind: storage
name: narrow_ro
twin_of: narrow
