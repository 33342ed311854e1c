# The shipped `ppo` for three players on the coloured wall.
num_players: 3
wall: coloured
steps: 42_000_000
optimiser: soap
policy: {name: afterstate, depth: 2}
ppo:
  envs: 512
  stagger: 256
  minibatch: 2048
  gae_lambda: 0.8
  entropy: 0.08
  final_entropy: 0.008
  rare_move: 0.1
checkpoints: {every: 6_000_000, opponents: ["search:nodes=1000"]}
