"""Where a training run keeps its checkpoints."""

from pathlib import Path

from azul_env.support.errors import AzulError, quote

BEST = "best.safetensors"
LATEST = "latest.safetensors"
PERIODIC = "checkpoints"
STATE_ARCHITECTURE = "training-state"  # of the file that a run resumes from


def periodic_path(run: Path, steps: int) -> Path:
    return run / PERIODIC / f"step-{steps:011d}.safetensors"


def best_in(run: Path) -> Path:
    if not (run / BEST).is_file():
        raise AzulError(f"{quote(str(run))} is a folder, but not a run with a {BEST}.")
    return run / BEST


def checkpoints_in(run: Path) -> list[Path]:
    """A run's periodic checkpoints, oldest first."""
    found = sorted((run / PERIODIC).glob("step-*.safetensors"))
    if not found:
        raise AzulError(f"{quote(str(run))} is a folder, but not a run with checkpoints.")
    return found
