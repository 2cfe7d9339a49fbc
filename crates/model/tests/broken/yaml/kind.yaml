kind: storgae
name: clicks
