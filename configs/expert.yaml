# The value network of the shipped `expert`. Run it with `azul expert`.
stages:
  - {generations: 5, games: 10_000, nodes: 300, window: 3, match_nodes: 300}
