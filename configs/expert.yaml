# The value network of the shipped `expert`. Run it with `azul expert`.
stages:
  - {generations: 5, games: 10_000, nodes: 300, window: 3, match_nodes: 300}
  - generations: 8
    games: 12_000
    nodes: 500
    explorers: {random: 0.02, "ppo:temperature=1": 0.08}
    window: 6
    epochs: 3
    learning_rate: 1e-3
    match_games: 1000
