kind: storage
name: twin
twin_off: visits
