# The policy whose features look ahead within the round, for about a minute.
steps: 300_000
policy: {name: moves}
