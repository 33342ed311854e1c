# The shipped `ppo` for four players on the coloured wall.
num_players: 4
wall: coloured
steps: 36_000_000
optimiser: soap
policy: {name: afterstate, depth: 2}
ppo:
  envs: 512
  stagger: 256
  minibatch: 2048
  gae_lambda: 0.85
  entropy: 0.06
  final_entropy: 0.006
  rare_move: 0.1
checkpoints: {every: 6_000_000, opponents: ["search:nodes=1000"]}
