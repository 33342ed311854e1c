"""The replay format. Private: the public names are in `azul_env`."""
