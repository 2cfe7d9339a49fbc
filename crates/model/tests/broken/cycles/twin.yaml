kind: storage
name: twin
twin_of: twin
