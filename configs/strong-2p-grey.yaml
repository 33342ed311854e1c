# The shipped `ppo` for two players on the grey wall.
num_players: 2
wall: grey
steps: 8_000_000
policy: {name: afterstate}
ppo: {minibatch: 1024, epochs: 2}
checkpoints: {every: 2_000_000, opponents: ["search:nodes=1000"]}
