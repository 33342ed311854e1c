version: 1
seed: 0
stages:
- generations: 1
  games: 2
  nodes: 1
  explorers:
    random: 0.05
  reach: 0.93
  window: 2
  epochs: 4
  learning_rate: 0.002
  match_games: 2
  match_nodes: 1
