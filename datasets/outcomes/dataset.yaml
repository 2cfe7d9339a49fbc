kind: dataset
name: outcomes
description: Sentry's outcomes, summed by the hour and by the day.
entities: [outcomes]
bare_non_finite: true
