"""The arena's import of what `checkpoint.py` holds."""

from azul_env.agents.checkpoint import BEST, LATEST, checkpoints_in, periodic_path

__all__ = ["BEST", "LATEST", "checkpoints_in", "periodic_path"]
