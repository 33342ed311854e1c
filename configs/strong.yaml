# The shipped `ppo` for two players on the coloured wall.
num_players: 2
wall: coloured
steps: 20_000_000
policy: {name: afterstate, depth: 2}
ppo: {envs: 512, minibatch: 2048, epochs: 2}
checkpoints: {every: 4_000_000, opponents: ["search:nodes=1000"]}
