"""The PettingZoo and Gymnasium environments. Private: the public names are in `azul_env`."""
