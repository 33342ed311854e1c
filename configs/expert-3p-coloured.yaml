# The value network of the shipped `expert` for three players on the coloured wall.
num_players: 3
wall: coloured
optimiser: soap
stages:
  - &first
    games: 3200
    nodes: 0
    explorers: {}
    td_lambda: 0.99
    window: 1
    epochs: 1
    learning_rate: 1e-3
    match_games: 0
  - &main
    <<: *first
    generations: 12
    explorers: {random: 0.05, "ppo:temperature=3": 0.1}
    td_lambda: 0.9
    learning_rate: 5e-4
  - {<<: *main, generations: 2, window: 3, learning_rate: 2.5e-4}
  # A search also weighs moves that `ppo` would not play, so more of those are explored.
  - &explored
    <<: *main
    generations: 3
    games: 5000
    explorers: {"ppo:temperature=7": 0.45}
    td_lambda: 0.8
    learning_rate: 6e-4
  - {<<: *explored, generations: 1, window: 3, learning_rate: 3e-4}
