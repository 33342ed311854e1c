# One fixed opponent instead of self-play. Choose another with --set 'opponents={greedy: 1}'.
steps: 750_000
opponents: {heuristic: 1}
policy: {name: afterstate}
checkpoints: {every: 250_000}
