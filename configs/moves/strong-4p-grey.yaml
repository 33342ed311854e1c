# `strong-4p-grey` for the policies that MaskablePPO's own update trains.
num_players: 4
wall: grey
steps: 4_000_000
ppo: {minibatch: 1024, epochs: 2}
checkpoints: {every: 2_000_000, opponents: ["search:nodes=1000"]}
