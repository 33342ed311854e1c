# The shipped `ppo` for two players on the coloured wall.
num_players: 2
wall: coloured
steps: 108_000_000
optimiser: soap
policy: {name: afterstate, depth: 2}
ppo:
  envs: 512
  stagger: 256
  minibatch: 2048
  gae_lambda: 0.75
  entropy: 0.1
  final_entropy: 0.01
  rare_move: 0.1
checkpoints: {every: 6_000_000, opponents: ["search:nodes=1000"]}
