kind: storage
name: visits_ro
twin_of: sessions
