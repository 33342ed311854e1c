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
  greedy: 1.0
  self: 2.0
  snapshots: 1.0
policy:
  name: moves
  trunk: 8
  head: 8
  lookahead: endgame
  layers:
  - 256
  - 256
  options: {}
snapshots:
  every: 128
  keep: 2
reward:
  margin: 0.1
  win: 0.5
ppo:
  envs: 8
  rollout: 16
  minibatch: 64
  epochs: 1
  learning_rate: 0.002
  final_learning_rate: 0.0
  entropy: 0.045
  final_entropy: 0.005
  clip: 0.2
  gamma: 1.0
  gae_lambda: 0.8
  value_weight: 0.5
  max_grad_norm: 0.5
checkpoints:
  every: 256
  opponents:
  - random
  games: 4
  replays: 1
