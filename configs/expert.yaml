# The value network of the shipped `expert` for two players on the coloured wall.
# Two stages are repeated to make seven, since scripts name them by number: `--set stages.6.games=N`.
num_players: 2
wall: coloured
optimiser: soap
stages:
  - &first
    games: 6000
    nodes: 0
    explorers: {}
    td_lambda: 0.99
    window: 1
    epochs: 1
    learning_rate: 1e-3
    match_games: 0
  - &main
    <<: *first
    generations: 5
    explorers: {random: 0.05, "ppo:temperature=3": 0.1}
    td_lambda: 0.9
    learning_rate: 5e-4
  - *main
  # `ppo` builds its wall in one style, so the network has yet to learn what the others are worth.
  - &taught
    <<: *main
    generations: 1
    nodes: 300
    teacher: true
    explorers: {random: 0.03, ppo: 0.2}
    td_lambda: 0.8
  - *taught
  - &own
    <<: *main
    generations: 4
    games: 8000
    nodes: 500
    explorers: {random: 0.02, "ppo:temperature=2": 0.06}
    window: 3
    learning_rate: 4e-4
  # A search also weighs moves that `ppo` would not play, so more of those are explored.
  - <<: *own
    generations: 2
    games: 20000
    explorers: {random: 0.02, "ppo:temperature=7": 0.25}
    td_lambda: 0.8
    window: 2
