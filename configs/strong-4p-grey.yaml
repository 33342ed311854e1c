# The shipped `ppo` for four players on the grey wall.
num_players: 4
wall: grey
steps: 4_000_000
policy: {name: afterstate}
ppo: {minibatch: 1024, epochs: 2}
checkpoints: {every: 2_000_000, opponents: ["search:nodes=1000"]}
