"""The table as text and as images. Private: the public names are in `azul_env`."""
