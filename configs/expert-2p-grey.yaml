# The value network of the shipped `expert` for two players on the grey wall.
num_players: 2
wall: grey
optimiser: soap
stages:
  - &first
    games: 5000
    nodes: 0
    explorers: {}
    td_lambda: 0.99
    window: 1
    epochs: 1
    learning_rate: 1e-3
    match_games: 0
  - &main
    <<: *first
    generations: 14
    explorers: {random: 0.05, "ppo:temperature=3": 0.1}
    td_lambda: 0.9
    learning_rate: 5e-4
  - {<<: *main, generations: 2, window: 3, learning_rate: 2.5e-4}
