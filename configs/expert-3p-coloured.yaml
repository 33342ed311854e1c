# The value network of the shipped `expert` for three players on the coloured wall.
num_players: 3
wall: coloured
stages:
  - {games: 2400, nodes: 0, explorers: {}, td_lambda: 0.99, epochs: 1, match_games: 0}
  - &main
    generations: 7
    games: 5000
    nodes: 0
    explorers: {random: 0.05, "ppo:temperature=3": 0.1}
    td_lambda: 0.97
    window: 1
    epochs: 1
    match_games: 0
  - {<<: *main, generations: 2, window: 3, learning_rate: 7e-4}
