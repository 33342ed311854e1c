"""What a judge thinks of the moves of a game: `--analyse`, `hint` and `azul_env.analyse`."""
