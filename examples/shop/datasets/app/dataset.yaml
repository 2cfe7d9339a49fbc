kind: dataset
name: app
description: Launches of each shop's mobile app.
entities: [launches]
