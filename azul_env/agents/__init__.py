"""Bots, search and checkpoints. Private: the public names are in `azul_env`."""
