# One fixed opponent instead of self-play. Choose another with --set 'opponents={greedy: 1}'.
steps: 400_000
opponents: {heuristic: 1}
