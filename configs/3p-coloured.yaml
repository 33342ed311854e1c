# Three players on the coloured wall, by self-play, in a few minutes.
num_players: 3
wall: coloured
steps: 1_000_000
policy: {name: afterstate}
checkpoints: {every: 250_000}
