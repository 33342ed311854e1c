"""Checkpoints, and the networks that play them without torch. Private."""
