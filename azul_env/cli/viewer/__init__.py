"""The table in a terminal, for `azul replay`, `azul watch` and `azul play`."""
