"""Observations, masks and move features. Private: the public names are in `azul_env`."""
