"""The torch modules, one to a file. Private: the public names are in `azul_training`."""
