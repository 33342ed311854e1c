# A good two-player agent in about a minute.
steps: 300_000
