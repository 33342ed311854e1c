"""Matches, statistics and ratings. Private: the public names are in `azul_env`."""
