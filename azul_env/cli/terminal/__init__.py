"""What `azul replay`, `azul watch` and `azul play` do in a terminal."""
