"""`azul plot`'s import of what the package itself holds."""

from azul_training import require_train_extra

__all__ = ["require_train_extra"]
