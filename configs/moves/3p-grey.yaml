# Three players on the grey wall, by self-play, in a few minutes.
num_players: 3
wall: grey
steps: 400_000
