# The value network of the shipped `expert` for two players on the coloured wall.
num_players: 2
wall: coloured
stages:
  - {games: 4000, nodes: 0, explorers: {}, td_lambda: 0.99, epochs: 1, match_games: 0}
  - &main
    generations: 8
    games: 12000
    nodes: 0
    explorers: {random: 0.05, "ppo:temperature=3": 0.1}
    td_lambda: 0.95
    window: 1
    epochs: 1
    match_games: 0
  - {<<: *main, generations: 2, window: 3, learning_rate: 7e-4}
  # `ppo` builds its wall in one style, so the network has yet to learn what the others are worth.
  - &taught
    <<: *main
    generations: 3
    nodes: 300
    teacher: true
    explorers: {random: 0.03, ppo: 0.25}
    td_lambda: 0.8
    window: 1
  - {<<: *taught, generations: 2, explorers: {random: 0.03, ppo: 0.08}, window: 3, learning_rate: 1e-3}
  - &own
    <<: *main
    generations: 3
    games: 8000
    nodes: 500
    explorers: {random: 0.02, "ppo:temperature=2": 0.06}
    td_lambda: 0.9
    window: 3
    learning_rate: 7e-4
  - {<<: *own, generations: 2, games: 60000, nodes: 700, window: 2, learning_rate: 2e-3}
