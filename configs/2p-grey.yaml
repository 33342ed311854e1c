# Two players on the grey wall, by self-play, in a few minutes.
num_players: 2
wall: grey
steps: 1_000_000
policy: {name: afterstate}
checkpoints: {every: 250_000}
