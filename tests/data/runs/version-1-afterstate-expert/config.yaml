version: 1
num_players: 2
wall: coloured
seed: 0
stages:
- generations: 1
  games: 2
  nodes: 0
  teacher: false
  explorers:
    random: 0.05
  td_lambda: 0.93
  window: 2
  epochs: 1
  learning_rate: 0.002
  match_games: 0
  match_nodes: 500
  sprt: null
