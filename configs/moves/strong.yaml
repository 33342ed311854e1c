# The shipped weights of `moves` for two players: a wider network, for about 40 minutes.
steps: 12_000_000
policy: {trunk: 192, head: 128}
ppo:
  envs: 512
  minibatch: 1024
  learning_rate: 1.5e-3
  entropy: 0.03
  final_entropy: 0.002
checkpoints: {every: 1_000_000, opponents: [search], games: 200}
