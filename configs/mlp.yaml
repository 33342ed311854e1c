# sb3-contrib's stock policy, as a baseline. It learns far more slowly than `moves`.
steps: 4_000_000
policy: {name: mlp, layers: [256, 256]}
ppo: {envs: 512, minibatch: 2048, learning_rate: 1e-3}
checkpoints: {every: 500_000}
