"""The compiled rules, games, moves and positions. Private: the public names are in `azul_env`."""
