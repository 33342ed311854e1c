"""Training for azul-env."""
