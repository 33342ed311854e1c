version: 1
num_players: 2
wall: coloured
seed: 0
steps: 512
start_from: null
device: cpu
threads: 1
precision: auto
opponents:
  self: 2.0
  greedy: 1.0
policy:
  name: afterstate
  width: 64
  hidden: 64
  depth: 1
  trunk: 128
  head: 64
  lookahead: endgame
  layers:
  - 256
  - 256
  options: {}
snapshots:
  every: 200000
  keep: 4
reward:
  margin: 0.1
  win: 1.5
  function: null
ppo:
  envs: 8
  rollout: 16
  minibatch: 64
  epochs: 1
  learning_rate: 0.002
  final_learning_rate: 0.0
  entropy: 0.04
  final_entropy: 0.004
  clip: 0.2
  gamma: 1.0
  gae_lambda: 0.8
  value_weight: 20.0
  max_grad_norm: 1.0
  rare_move: 0.05
checkpoints:
  every: 512
  opponents:
  - random
  games: 4
  replays: 1
