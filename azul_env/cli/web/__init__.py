"""The board in a browser, for `azul play --web` and `azul replay --web`."""
