# The value network of the shipped `expert` for two players on the grey wall.
num_players: 2
wall: grey
stages:
  - {games: 4000, nodes: 0, explorers: {}, td_lambda: 0.99, epochs: 1, match_games: 0}
  - &main
    generations: 7
    games: 8000
    nodes: 0
    explorers: {random: 0.05, "ppo:temperature=3": 0.1}
    td_lambda: 0.95
    window: 1
    epochs: 1
    match_games: 0
  - {<<: *main, generations: 2, window: 3, learning_rate: 7e-4}
