# A good two-player agent in about a minute.
steps: 750_000
policy: {name: afterstate}
checkpoints: {every: 250_000}
