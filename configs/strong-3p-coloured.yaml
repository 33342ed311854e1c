# The shipped `ppo` for three players on the coloured wall.
num_players: 3
wall: coloured
steps: 5_000_000
policy: {name: afterstate}
ppo: {minibatch: 1024, epochs: 2}
checkpoints: {every: 2_500_000, opponents: ["search:nodes=1000"]}
