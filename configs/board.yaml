# The network that needs only the observation and the mask, in about twenty minutes.
steps: 5_000_000
policy: {name: board, width: 32}
reward: {win: 1}
ppo: {rollout: 16, learning_rate: 3e-3, value_weight: 12, gae_lambda: 0.7}
checkpoints: {every: 1_000_000, opponents: [moves], games: 400}
