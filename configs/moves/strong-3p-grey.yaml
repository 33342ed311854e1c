# `strong-3p-grey` for the policies that MaskablePPO's own update trains.
num_players: 3
wall: grey
steps: 5_000_000
ppo: {minibatch: 1024, epochs: 2}
checkpoints: {every: 2_500_000, opponents: ["search:nodes=1000"]}
