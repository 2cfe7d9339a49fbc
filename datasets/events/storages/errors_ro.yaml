kind: storage
name: errors_ro
twin_of: errors
