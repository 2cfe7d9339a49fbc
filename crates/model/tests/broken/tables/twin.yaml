kind: storage
name: clicks_ro
twin_of: clicks
prewhere: [site]
