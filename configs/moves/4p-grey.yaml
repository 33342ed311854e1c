# Four players on the grey wall, by self-play, in a few minutes.
num_players: 4
wall: grey
steps: 400_000
