"""Masked PPO: what `azul train` runs. Private."""
