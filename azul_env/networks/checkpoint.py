"""Checkpoints: safetensors, with what the weights are for in the metadata, and where they lie."""

import functools
import hashlib
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from azul_env.rules.setting import Setting
from azul_env.support.atomic import write_atomically
from azul_env.support.errors import AzulError, quote
from azul_env.support.versions import ENV_ID

Tensors = Mapping[str, NDArray[Any]]

BEST, LATEST, _PERIODIC = "best.safetensors", "latest.safetensors", "checkpoints"  # in a run
STATE_ARCHITECTURE = "training-state"  # of the file that a run resumes from
BOARD_ARCHITECTURE = "board"  # whose weights do not depend on the number of players

_FORMAT, _VERSION = "azul-checkpoint", 1
_SHIPPED = Path(__file__).parents[1] / "agents" / "weights"  # where users name them by path


@dataclass(frozen=True, eq=False)
class Checkpoint:
    setting: Setting
    architecture: Mapping[str, Any]  # its "name", and that architecture's options
    tensors: Tensors
    notes: Mapping[str, Any] = field(default_factory=dict)  # such as the steps trained

    @functools.cached_property
    def weights_hash(self) -> str:
        digest = hashlib.sha256()
        for name, tensor in sorted(self.tensors.items()):
            digest.update(f"{name} {tensor.shape}".encode() + tensor.tobytes())
        return digest.hexdigest()[:12]

    def tensor(self, name: str, *shape: int | None) -> NDArray[np.float32]:
        """A tensor that must be there, finite and of this shape. None stands for any size."""
        found = self.tensors.get(name)
        if found is None:
            raise AzulError(f"The checkpoint lacks the tensor {name}.")
        sizes = zip(shape, found.shape, strict=False)
        if found.ndim != len(shape) or any(due not in (None, size) for due, size in sizes):
            raise AzulError(f"The checkpoint's {name} has the shape {found.shape}, not {shape}.")
        if not np.isfinite(found).all():
            raise AzulError(f"The checkpoint's {name} holds numbers that are not finite.")
        return found.astype(np.float32)

    def check(self, setting: Setting, name: str) -> None:
        fits_any_table = self.architecture.get("name") == BOARD_ARCHITECTURE
        if setting != self.setting and not (fits_any_table and setting.wall == self.setting.wall):
            raise AzulError(f"{name} was trained for {self.setting}, not for {setting}.")


def write_checkpoint(path: Path, checkpoint: Checkpoint) -> None:
    metadata = {
        "format": _FORMAT,
        "version": str(_VERSION),
        "env_id": ENV_ID,  # the observation that the weights read
        "wall": checkpoint.setting.wall,
        "num_players": str(checkpoint.setting.num_players),
        "architecture": json.dumps(checkpoint.architecture),
        "notes": json.dumps(checkpoint.notes),
    }
    tensors = {name: np.asarray(each, order="C") for name, each in checkpoint.tensors.items()}
    write_atomically(path, safetensors.numpy.save(tensors, metadata))


def read_checkpoint(path: Path) -> Checkpoint:
    name = quote(os.fspath(path))
    path.open("rb").close()  # for the system's own words on a missing or unreadable file
    try:
        with safetensors.safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
            if metadata.get("format") != _FORMAT:
                raise AzulError("it is safetensors, but not written by `azul train`.")
            version, env_id = int(metadata["version"]), metadata["env_id"]
            if version > _VERSION or env_id != ENV_ID:
                raise AzulError(
                    f"it is version {version} for {quote(env_id)}, and this "
                    f"release reads version {_VERSION} for {ENV_ID!r}. Upgrade azul-env."
                )
            setting = Setting.checked(int(metadata["num_players"]), metadata["wall"])
            architecture, notes = (json.loads(metadata[key]) for key in ("architecture", "notes"))
            if not isinstance(architecture["name"], str) or not isinstance(notes, dict):
                raise AzulError("its metadata is damaged.")
            tensors = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118
    except AzulError as error:
        raise AzulError(f"{name} cannot be read as a checkpoint: {error}") from None
    except (safetensors.SafetensorError, OSError) as error:
        raise AzulError(f"{name} is not a whole safetensors checkpoint ({error}).") from None
    except (KeyError, TypeError, ValueError, AttributeError, RecursionError) as error:
        raise AzulError(f"{name} is a damaged checkpoint: {error!r}.") from None
    return Checkpoint(setting, architecture, tensors, notes)


def shipped_path(agent: str, setting: Setting) -> Path:
    return _SHIPPED / f"{agent}-{setting.num_players}p-{setting.wall}.safetensors"


@functools.cache
def read_shipped(agent: str, setting: Setting) -> Checkpoint:
    return read_checkpoint(shipped_path(agent, setting))


def periodic_path(run: Path, steps: int) -> Path:
    return run / _PERIODIC / f"step-{steps:011d}.safetensors"


def read_best(path: Path) -> Checkpoint:
    """A checkpoint file, or the best checkpoint of a run folder."""
    if runs := runs_of_sweep(path):
        first = quote(str(next(iter(runs.values()))))
        raise AzulError(f"{quote(str(path))} is a sweep. Name one of its runs, such as {first}.")
    if path.is_dir() and not (path / BEST).is_file():
        raise AzulError(f"{quote(str(path))} is a folder, but not a run with a {BEST}.")
    return read_checkpoint(path / BEST if path.is_dir() else path)


def runs_of_sweep(folder: Path) -> dict[int, Path]:
    """Each seed's run folder, in order. Anything but a sweep's folder has none."""
    runs = () if not folder.is_dir() or (folder / BEST).exists() else folder.glob("seed-*/")
    return dict(sorted((int(run.name[5:]), run) for run in runs if run.name[5:].isdecimal()))


def checkpoints_in(run: Path) -> list[Path]:
    """A run's periodic checkpoints, oldest first."""
    found = sorted((run / _PERIODIC).glob("step-*.safetensors"))
    if not found:
        raise AzulError(f"{quote(str(run))} is a folder, but not a run with checkpoints.")
    return found
