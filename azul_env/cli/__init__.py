"""The `azul` command. Private: the public names are in `azul_env`."""
